import os
import sys
import time

import pytest

from common.errors import WtermError
from index.tree import scan
from tests.support.basics import git, write_files


def scanned(root, places=("",), limit=100):
    return set(scan.scan(scan.index_listing(root), places, limit).stamps)


@pytest.mark.parametrize(
    "name", [".gitignore", ".ignore", ".wtermignore", ".warpindexingignore", ".cursorignore", ".cursorindexingignore"]
)
def test_each_kind_of_ignore_file_is_obeyed_at_any_depth(project, name):
    rules = {name: "\ufeffbuilt/\r\n\r\n*.log\r\n", f"sub/{name}": "own.py\n!kept.log\n"}
    write_files(project, rules | dict.fromkeys(["built/a", "a.log", "own.py", "sub/own.py", "sub/kept.log"], "x"))
    assert scanned(project) == {*rules, "own.py", "sub/kept.log"}


def test_a_comment_that_is_not_utf8_does_not_end_the_rules(project):
    rules = b"*.tmp\r\n# g\xe9n\xe9r\xe9\r\n/built/\r\n\r\n[z-a]\r\n*.log\r\n"
    write_files(project, {".gitignore": rules} | dict.fromkeys(["a.tmp", "built/a", "sub/a.log", "sub/built/a"], "x"))
    assert scanned(project) == {".gitignore", "sub/built/a"}


def test_rules_ignore_case_where_the_file_system_does(project):
    write_files(project, {".gitignore": "Built/\n", "built/a": "x"})
    if not (project / ".GIT").exists():
        assert "built/a" in scanned(project)
        (project / ".GIT").symlink_to(".git")
    assert scanned(project) == {".gitignore"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_a_name_that_is_not_utf8_is_passed_over_in_silence_and_such_a_root_refused(project, capfd):
    write_files(project, {"caf\udce9/a.py": "x", "b.py": "x"})
    assert (scanned(project), capfd.readouterr().err) == ({"b.py"}, "")
    with pytest.raises(WtermError, match=r"caf\\xe9 cannot be searched"):
        scanned(project / "caf\udce9")


def test_wterms_own_cache_is_left_out(project, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "[cache]"))
    write_files(project, {"[cache]/wterm/a": "x", "[cache]/other": "x", "wterm/a": "x"})
    assert scanned(project) == {"[cache]/other", "wterm/a"}


def test_gits_own_and_global_excludes_are_obeyed(project, home):
    write_files(home, {".config/git/ignore": "global.py\n"})
    write_files(project, {".git/info/exclude": "local.py\n", "local.py": "x", "global.py": "x", "a.py": "x"})
    assert scanned(project) == {"a.py"}


def test_wtermignore_can_bring_back_what_git_ignores(project):
    write_files(project, {".gitignore": "*.gen\n", ".wtermignore": "!a.gen\n", "a.gen": "x", "b.gen": "x"})
    assert scanned(project) == {".gitignore", ".wtermignore", "a.gen"}


def test_a_scan_of_one_place_meets_the_rules_above_it(project):
    write_files(project, {".gitignore": "built/\n", "built/deep/a.py": "x", "src/a.py": "x", "src/b.py": "x"})
    assert scanned(project, {"built/deep/a.py", "src/a.py", "missing"}) == {"src/a.py"}


@pytest.mark.parametrize("is_work_tree", [True, False])
def test_ignore_rules_outside_the_project_do_not_hide_it(tmp_path, is_work_tree):
    write_files(tmp_path, {".gitignore": "*\n", "inner/a.py": "x"})
    if is_work_tree:
        git(tmp_path / "inner", "init", "-q")
    assert scanned(tmp_path / "inner") == {"a.py"}


def test_only_ordinary_text_files_are_indexed(project, indexed, tmp_path):
    write_files(tmp_path, {"outside/secret.py": "x"})
    os.mkfifo(project / "pipe")
    (project / "folder-link").symlink_to(tmp_path / "outside")
    (project / "file-link.py").symlink_to(tmp_path / "outside/secret.py")
    (project / "loop").symlink_to(project)
    left_out = {"a.png": b"\x89PNG\0", ".env": "KEY=1", "keys/id_rsa": "x", "node_modules/a/a.js": "x"}
    index = indexed(left_out | {"big.txt": "x" * (scan.MAX_FILE_BYTES + 1), ".github/ci.yml": "x", "empty.py": ""})
    assert index.paths == [".github/ci.yml", "empty.py"]


def test_a_file_that_has_become_a_fifo_is_not_waited_on(project):
    os.mkfifo(project / "a.py")
    assert scan.read(project, "a.py") is None


@pytest.mark.parametrize("path", [".gitignore", "a/b/.wtermignore", "node_modules/.ignore"])
@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("/dev/null")], ids=["fifo", "device"])
def test_rules_that_might_never_end_are_not_read(project, path, make):
    (project / path).parent.mkdir(parents=True, exist_ok=True)
    make(project / path)
    write_files(project, {"a/b/c.py": "x"})
    assert scanned(project) == {"a/b/c.py"}


def test_a_folder_that_is_gone_has_no_files(tmp_path):
    assert scanned(tmp_path / "gone") == set()


def test_too_many_files_are_refused_with_a_way_out(project):
    write_files(project, {f"{n}.py": "x" for n in range(4)})
    with pytest.raises(WtermError, match=r"more than 3 files.*\.wtermignore"):
        scanned(project, limit=3)


def test_times_are_trusted_only_once_the_clock_has_moved_on(project, monkeypatch):
    write_files(project, {"a.py": "x"})
    changed = (project / "a.py").stat().st_ctime_ns
    monkeypatch.setattr(time, "time_ns", lambda: changed + 10**6)
    assert scan.read(project, "a.py").stamp == scan.UNTRUSTED
    monkeypatch.setattr(time, "time_ns", lambda: changed + 10**10)
    assert scan.read(project, "a.py").stamp == scan.stamp_at(project, "a.py")
