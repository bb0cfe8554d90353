import os
import shutil
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import apsw
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import WtermError
from index.indexer import updater
from index.store import files
from index.tree import scan
from index.tree.changes import Changes
from index.tree.watcher import start_watcher
from tests.index.indexes import CountingEmbedder, Index, functions
from tests.support.basics import git, write_files


def test_a_warm_start_reads_no_file_and_a_change_reads_one(project, indexed, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda real=time.time_ns: real() + 10**10)
    first = indexed({f"src/{n}.py": f"x = {n}" for n in range(5)})
    read = []
    monkeypatch.setattr(scan, "read", lambda root, path, real=scan.read: read.append(path) or real(root, path))
    index = Index(project, first.store.path.parent).update()
    assert (read, index.root_hash) == ([], first.root_hash)
    write_files(project, {"src/3.py": "longer = 3"})
    index.update()
    assert read == ["src/3.py"]


def test_an_edit_that_keeps_size_and_mtime_is_found(project, indexed):
    index = indexed({"a.py": "apple = 1\n"})
    before = (project / "a.py").stat()
    write_files(project, {"a.py": "lemon = 1\n"})
    os.utime(project / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.update().found("lemon") == ["a.py"]


def test_a_file_that_turns_binary_or_into_a_folder_leaves_the_index(project, indexed):
    index = indexed({"a": "text", "b": "text", "b0": "text", "b.py": "text"})
    (project / "b").unlink()
    write_files(project, {"a": b"\0", "b/inner": "text"})
    assert index.update(Changes({"a", "b"})).paths == ["b.py", "b/inner", "b0"]


def test_news_of_a_name_that_is_not_utf8_is_passed_over(indexed):
    assert indexed({"a.py": "x"}).update(Changes({"caf\udce9.py"})).paths == ["a.py"]


def test_growing_past_the_limit_is_refused(project, indexed):
    index = indexed({"a.py": "x", "b.py": "x"})
    write_files(project, {"c.py": "x"})
    with pytest.raises(WtermError, match="more than 2 files"):
        index.update(Changes({"c.py"}), limit=2)


def test_a_search_during_an_update_sees_the_state_before_it(project, indexed, monkeypatch):
    index = indexed({"a.py": "apple = 1", "b.py": "apple = 2"})
    before, seen = index.root_hash, []
    write_files(project, {"c.py": "apple = 3"})

    def add_and_look(db, batch, add=files.add):
        add(db, batch)
        seen.append((index.root_hash, sorted(index.found("apple"))))

    monkeypatch.setattr(files, "add", add_and_look)
    assert len(index.update().found("apple")) == 3
    assert seen == [(before, ["a.py", "b.py"])]


def test_a_full_disk_leaves_the_last_good_state_and_the_next_update_mends_it(project, indexed):
    index = indexed({"a.py": "apple = 1", "b.py": "lemon = 1"})
    before = index.root_hash
    (project / "b.py").unlink()
    write_files(project, {"big.py": functions(400)})
    with index.store.writing() as db:
        db.pragma("max_page_count", db.pragma("page_count"))
    with pytest.raises(apsw.FullError):
        index.update()
    assert (index.root_hash, index.found("apple"), index.found("lemon")) == (before, ["a.py"], [])
    with index.store.writing() as db:
        db.pragma("max_page_count", 10**6)
    assert index.update().root_hash == indexed().root_hash


def test_a_large_update_is_searchable_as_drafts_and_ends_as_a_small_one_would(project, indexed, monkeypatch):
    parsed = indexed({"a.py": functions(5), "b.py": functions(3, "other"), "c.txt": "step"})
    monkeypatch.setattr(updater, "DRAFT_BYTES", 0)
    index = indexed()
    assert (index.totals.drafts, index.found("other")[0]) == (3, "b.py")
    assert index.updater.parse_drafts(lambda: None) == []
    assert (index.totals, index.root_hash) == (parsed.totals, parsed.root_hash)
    assert index.search("step_3") == parsed.search("step_3")


def test_binaries_and_touched_files_do_not_make_a_small_update_a_draft(project, indexed, monkeypatch):
    index = indexed({"a.py": "x = 1", "logo.png": b"\0" * 9_000, "touched.py": functions(20)})
    monkeypatch.setattr(updater, "DRAFT_BYTES", 5_000)
    write_files(project, {"a.py": "x = 2", "touched.py": functions(20)})
    assert index.update().totals.drafts == 0


def test_a_draft_that_has_changed_is_handed_back(project, indexed, monkeypatch):
    monkeypatch.setattr(updater, "DRAFT_BYTES", 0)
    index = indexed({"a.py": "x = 1", "b.py": "x = 1"})
    write_files(project, {"b.py": "x = 2"})
    assert (index.updater.parse_drafts(lambda: None), index.totals.drafts) == (["b.py"], 1)


FOLDERS = st.sampled_from(["a", "b", "a/c", "b/c"])
PATHS = st.sampled_from([f"{folder}{name}" for folder in ("", "a/", "b/", "a/c/") for name in ("x.py", "y.md", "c")])
CONTENTS = st.sampled_from(
    ["", "car = 1\n", "def puppy():\n    return cash\n", functions(9), functions(3, "dog"), "\0"]
)
STEPS = st.one_of(
    st.tuples(st.just("write"), PATHS, CONTENTS),
    st.tuples(st.just("write"), PATHS, CONTENTS),
    st.tuples(
        st.just("write"), st.sampled_from([".gitignore", "a/.wtermignore"]), st.sampled_from(["", "c\n", "*.md"])
    ),
    st.tuples(st.just("move"), PATHS | FOLDERS, PATHS | FOLDERS),
    st.tuples(st.just("delete"), PATHS | FOLDERS),
    st.tuples(st.just("switch")),
)


def take_step(root, kind, *arguments):
    with suppress(OSError):  # such as a move of what is not there
        if kind == "write":
            write_files(root, dict([arguments]))
        elif kind == "move":
            (root / arguments[0]).rename(root / arguments[1])
        elif kind == "delete":
            (shutil.rmtree if (root / arguments[0]).is_dir() else os.remove)(root / arguments[0])
        else:
            git(root, "add", "-Af")
            git(root, "commit", "-q", "--allow-empty", "-m", "step")
            git(root, "checkout", "-qf", "-")


@settings(max_examples=25)
@given(st.lists(st.lists(STEPS, min_size=1, max_size=5), min_size=2, max_size=5), st.booleans())
def test_any_history_ends_in_the_index_of_a_fresh_build(project, rounds, is_watched):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(project, Path(scratch, "root"))).resolve()
        git(root, "commit", "-q", "--allow-empty", "-m", "start")
        git(root, "checkout", "-qb", "other")
        write_files(root, {"a/x.py": functions(4), "a/c/y.md": "A vehicle.", "b/x.py": "hound = 1"})
        with closing(start_watcher(root)) as watcher:
            index = Index(root, Path(scratch, "kept"), CountingEmbedder(), watcher).update()
            for steps in rounds:
                for step in steps:
                    take_step(root, *step)
                index.update(watcher.take() if is_watched and sys.platform == "linux" else None)
        fresh = Index(root, Path(scratch, "fresh"), CountingEmbedder()).update()
        assert (index.paths, index.root_hash, index.totals[:4]) == (fresh.paths, fresh.root_hash, fresh.totals[:4])
        for query in ("automobile", "dog total weight", "step_2", "x"):
            assert index.search(query) == fresh.search(query)
        index.store.close(), fresh.store.close()
