"""All or nothing, whatever stops the commit."""

import errno
import os
import subprocess
import sys
import textwrap

import pytest

from agent.changes.commit import commit, recover
from agent.protocol.changes import EditError, FileChange
from tests.support.basics import write_files

BEFORE = {"a": b"a", "linked": b"linked", "gone": b"gone", "old": b"old"}
AFTER = {"a": b"A", "linked": b"L", "d/e/new": b"new", "moved": b"old"}


@pytest.fixture
def root(tmp_path):
    root = tmp_path.resolve() / "root"
    write_files(root, BEFORE)
    os.link(root / "linked", root.parent / "twin")
    return root


def changes(root):
    return [
        FileChange(f"{root}/a", b"a", b"A"),
        FileChange(f"{root}/linked", b"linked", b"L"),
        FileChange(f"{root}/gone", b"gone", None),
        FileChange(f"{root}/d/e/new", None, b"new"),
        FileChange(f"{root}/moved", b"old", b"old", moved_from=f"{root}/old"),
    ]


def tree(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_crash_at_any_point_leaves_all_or_nothing(root):
    program = """
        import os, sys
        from pathlib import Path
        from agent.changes.commit import commit, recover
        from tests.agent.changes.test_commit import AFTER, BEFORE, changes, tree

        root = Path(sys.argv[1])
        for calls in range(10_000):
            if not os.fork():
                left = iter(range(calls))
                sys.addaudithook(lambda event, _: next(left, None) is None and os._exit(9))
                commit(changes(root))
                os._exit(0)
            os.wait()
            recover()
            if tree(root) == AFTER:
                sys.exit(print(calls))
            assert tree(root) == BEFORE and not (root / "d").exists(), (calls, tree(root))
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(program), root], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 15


@pytest.mark.parametrize("failing", ["fsync", "replace"])
@pytest.mark.parametrize("successes", range(4))
def test_a_full_disk_leaves_nothing_changed(root, monkeypatch, failing, successes):
    real, calls = getattr(os, failing), []

    def fail_once(*arguments):
        calls.append(arguments)
        is_folder = failing == "fsync" and os.fstat(arguments[0]).st_mode & 0o040000
        if is_folder:
            calls.pop()
        elif len(calls) == successes + 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, failing, fail_once)
    with pytest.raises(EditError, match=r"Nothing was written.*No space"):
        commit(changes(root))
    assert tree(root) == BEFORE


def test_recovery_keeps_what_the_user_wrote_after_the_crash(root, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("agent.changes.commit._roll_back", lambda journal: None)
        patched.setattr("agent.changes.commit._sync_folders", lambda folders: root in folders and sys.exit())
        with pytest.raises(SystemExit):
            commit(changes(root))
    write_files(root, {"a": b"mine"})
    recover()
    assert tree(root) == BEFORE | {"a": b"mine"}


@pytest.mark.parametrize("name", ["a", "gone", "old", "moved", "d/e/new"])
def test_one_file_that_differs_refuses_the_whole(root, name):
    write_files(root, {name: b"mine"})
    with pytest.raises(EditError, match="changed since"):
        commit(changes(root))
    assert tree(root) == BEFORE | {name: b"mine"}


def test_a_folder_that_became_a_link_refuses_the_whole(root):
    (root / "d").symlink_to(root.parent)
    with pytest.raises(EditError, match="changed since"):
        commit(changes(root))


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(root):
    (root / "a").chmod(0o2751)
    (root / "model").touch()
    commit(changes(root))
    assert (root / "a").stat().st_mode & 0o7777 == 0o2751
    assert (root / "d/e/new").stat().st_mode == (root / "model").stat().st_mode
