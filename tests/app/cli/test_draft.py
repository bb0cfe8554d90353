import json
import os
import signal
import subprocess

import psutil
import pytest

from agent.changes.drafts.record import draft_folders
from tests.support.basics import WTERM, git, run_wterm, wait_for, write_files
from tests.support.drafts import LINES, committed, needs_drafts, save
from tests.support.processes import alive

pytestmark = needs_drafts


@pytest.fixture
def root(project):
    return committed(project)


def draft(root, *words):
    return run_wterm("draft", *words, cwd=root)


def listed(root):
    return [one["id"] for one in json.loads(draft(root, "list", "--json").stdout)]


def test_a_program_runs_in_a_draft_with_the_users_home_and_its_work_is_accepted_and_undone(root, home):
    write_files(home, {"notes": "mine"})
    done = run_wterm("draft", "run", "--", "sh", "-c", "cat - ~/notes | tee b.txt; exit 3", cwd=root / "d", input="in ")
    [name] = listed(root)
    assert (done.returncode, done.stdout, name in done.stderr) == (3, "in mine", True)
    diff = draft(root, "diff").stdout
    assert (git(root, "status", "--short"), diff.split("\n")[:2]) == ("", ["--- a/d/b.txt", "+++ b/d/b.txt"])
    assert (draft(root, "accept").returncode, (root / "d/b.txt").read_text(), draft_folders(root)) == (0, "in mine", [])
    assert (run_wterm("undo", "-y", cwd=root).returncode, git(root, "status", "--short")) == (0, "")


def test_a_conflict_or_another_branch_writes_nothing_and_keeps_the_draft(root):
    draft(root, "run", "sh", "-c", "sed -i s/^1$/one/ a.txt; echo new > new")
    save(root / "a.txt", "1\n", "mine\n")
    refused = draft(root, "accept")
    assert (refused.returncode, "a.txt: the same lines" in refused.stderr, (root / "new").exists()) == (1, True, False)
    git(root, "switch", "--discard-changes", "-c", "other", "HEAD")
    git(root, "checkout", ".")
    assert "made on main" in draft(root, "accept").stderr
    assert (draft(root, "accept", "--here").returncode, (root / "a.txt").read_text()) == (0, f"one{LINES[1:]}")


def test_ignored_changes_are_named_and_kept_until_they_are_taken(root):
    draft(root, "run", "sh", "-c", "mkdir out; echo x > out/x; echo 2 > d/b.txt")
    assert "# Ignored, so taken only with --ignored: out/" in draft(root, "diff").stdout
    assert ("Not taken: out/" in draft(root, "accept").stdout, (root / "out").exists()) == (True, False)
    assert (draft(root, "accept", "--ignored").returncode, (root / "out/x").exists(), listed(root)) == (0, True, [])


def test_drafts_are_private_listed_newest_first_and_named_by_id(root):
    for name in ("first", "second"):
        draft(root, "run", "touch", name)
    second, first = listed(root)
    assert [folder.stat().st_mode & 0o077 for folder in draft_folders(root)] == [0, 0]
    assert draft(root, "run", "--in", first[:6], "--", "ls", "first", "second").stdout == "first\n"
    assert (draft(root, "discard").returncode, listed(root)) == (0, [first])
    for words in (["diff", second], ["accept", "../x"], ["run", "--", WTERM, "draft", "accept"]):
        failed = draft(root, *words)
        assert (failed.returncode, failed.stderr[:7]) == (1, "wterm: ")
    assert (draft(root, "run").returncode, draft(root, "run", "no-such-program").returncode) == (2, 127)


def test_a_draft_is_whole_after_kill_9_and_leaves_no_process(root):
    call = json.dumps({"command": "echo 2 > d/b.txt; rm run; sleep 600"})
    with subprocess.Popen([WTERM, "tool", "--approve", "draft", "run_command", call], cwd=root) as process:
        wait_for(lambda: any(one.name() == "sleep" for one in psutil.Process(process.pid).children(recursive=True)))
        started = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    wait_for(lambda: not any(map(alive, started)))
    assert (draft(root, "accept").returncode, git(root, "status", "--short")) == (0, " M d/b.txt\n D run\n")


def test_a_running_program_sees_the_users_saves_and_gets_signals(root):
    script = (
        "sed -i s/^1$/one/ a.txt; echo ready; until grep -q saved a.txt; do sleep .02; done; echo seen; exec sleep 600"
    )
    with subprocess.Popen([WTERM, "draft", "run", "sh", "-c", script], cwd=root, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        save(root / "a.txt", "20", "saved")
        assert process.stdout.readline() == b"seen\n"
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM


def test_a_damaged_or_newer_record_is_named_and_left_alone(root):
    for name in ("first", "second"):
        draft(root, "run", "touch", name)
    damaged, newer = draft_folders(root)
    (damaged / "draft.json").write_text("{")
    (newer / "draft.json").write_text(json.dumps({"version": 99}))
    assert ("is damaged" in (said := draft(root, "list").stdout), "newer wterm" in said) == (True, True)
    assert [draft(root, "discard", folder.name).returncode for folder in (damaged, newer)] == [0, 1]
    assert draft_folders(root) == [newer]


def test_a_full_disk_loses_nothing_of_a_draft(root, tmp_path):
    """The drafts are on a small disk, in a mount namespace of the test's own."""
    (tmp_path / "small").mkdir()
    call = json.dumps({"path": "a.txt", "content": "x" * 100_000})
    script = f"""
        {WTERM} draft run -- sh -c 'echo 2 > d/b.txt'; cat /dev/zero > $XDG_DATA_HOME/filler
        {WTERM} draft run --in "$(ls $XDG_DATA_HOME/wterm/drafts/*)" -- sh -c 'echo 3 > run'
        {WTERM} tool --approve draft write '{call}'; rm $XDG_DATA_HOME/filler; {WTERM} draft accept"""
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "2000000", "--tmpfs", tmp_path / "small"]
    env = os.environ | {"XDG_DATA_HOME": str(tmp_path / "small")}
    done = subprocess.run([*small, "sh", "-c", script], cwd=root, env=env, capture_output=True, text=True)
    assert ("No space left" in done.stdout + done.stderr, "Traceback" in done.stderr) == (True, False)
    assert ((root / "d/b.txt").read_text(), (root / "a.txt").read_text()) == ("2\n", LINES)
