import errno
import select
import shutil
import sys
from contextlib import closing

import pytest

from index.tree.changes import Changes
from index.tree.watcher import InotifyWatcher, RecursiveWatcher
from tests.support.basics import wait_for, write_files

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.fixture
def watcher(project):
    with closing(InotifyWatcher(project)) as watcher:
        yield watcher


@linux
def test_a_change_is_reported_as_soon_as_it_is_made(project, indexed, watcher):
    indexed({"src/a.py": "x", "src/b.py": "x"}, watcher=watcher)
    write_files(project, {"src/a.py": "y"})
    (project / "src/b.py").rename(project / "c.py")
    assert watcher.take() == Changes({"src/a.py", "c.py"}, {"src/b.py"})


@linux
def test_ignored_trees_get_no_watches(project, indexed, watcher):
    indexed({".gitignore": "built\n", "built/deep/a.o": "x", "node_modules/a/a.js": "x"}, watcher=watcher)
    write_files(project, {"built/a.o": "y", "built/deep/a.o": "y", "node_modules/a/a.js": "y", ".git/HEAD": "y"})
    assert not watcher.take()


@linux
def test_a_tree_that_becomes_ignored_loses_its_watches(project, indexed, watcher):
    index = indexed({"built/deep/a.py": "x"}, watcher=watcher)
    write_files(project, {".git/info/exclude": "built\n"})
    assert index.update(watcher.take()).paths == []
    write_files(project, {"built/deep/a.py": "y"})
    assert not watcher.take()


@linux
def test_a_moved_folder_is_watched_under_its_new_name(project, indexed, watcher):
    index = indexed({"old/deep/a.py": "x"}, watcher=watcher)
    (project / "old").rename(project / "new")
    index.update(watcher.take())
    write_files(project, {"new/deep/b.py": "x"})
    assert index.update(watcher.take()).paths == ["new/deep/a.py", "new/deep/b.py"]


@linux
def test_a_root_that_was_deleted_is_known_to_be_unwatched(project, indexed, watcher):
    index = indexed({"a.py": "x"}, watcher=watcher)
    shutil.rmtree(project)
    assert index.update(watcher.take()).paths == []
    assert not watcher.sees_all


@linux
def test_running_out_of_watches_is_admitted_and_indexing_goes_on(indexed, watcher, monkeypatch):
    def add_watch(path, events):
        raise OSError(errno.ENOSPC, "No space left on device")

    watcher.watch("")
    monkeypatch.setattr(watcher._inotify, "add_watch", add_watch)
    assert indexed({"src/a.py": "x"}, watcher=watcher).paths == ["src/a.py"]
    assert not watcher.sees_all


def test_the_recursive_watcher_reports_under_another_spelling_of_its_root(project):
    with closing(RecursiveWatcher(project)) as watcher:
        watcher._root = project.with_name(project.name.upper())
        write_files(project, {"a.py": "y"})
        wait_for(lambda: "a.py" in watcher.take().upserts)


def test_the_recursive_watcher_rings_and_reports(project):
    write_files(project, {"src/a.py": "x"})
    with closing(RecursiveWatcher(project)) as watcher:
        write_files(project, {".git/HEAD": "y", "src/a.py": "y"})
        assert select.select([watcher], [], [], 60)[0]
        heard = set()
        wait_for(lambda: heard.update(watcher.take().upserts) or "src/a.py" in heard)
        assert not any(path.startswith(".git") for path in heard)
