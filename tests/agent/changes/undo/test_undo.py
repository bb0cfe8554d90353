"""Undo, redo and rewind, after real edits and real commands."""

import asyncio
import os
import shutil
import sqlite3
import time

import pytest

from agent.changes.undo import snapshot
from agent.changes.undo.by_hand import commit_as_a_turn
from agent.changes.undo.store import KEPT_DAYS, checkpoint_folder, checkpoints
from agent.protocol.changes import ChangeSet, FileChange
from agent.protocol.events import Notice
from agent.protocol.review import ReviewVerdict
from common.errors import WtermError
from tests.support.basics import git, until, write_files
from tests.support.clients import workbench
from tests.support.turns import FILES, later, state, turn


class Unseen:
    """A command whose writes the test makes itself."""

    command = "unseen"

    async def goes_on(self, wait_seconds=0):
        return False


COMMANDS = [
    "echo x >> a.txt; echo y > new.txt; rm run",
    "rm -r d; mkdir -p e/f; echo z > 'e/f/odd name\n'; printf '\\0\\377' > a.txt",
    "chmod -x run; chmod +x a.txt; ln -s a.txt link; ln -sf ../run d/b.txt",
    "mv d e; echo changed > loose.txt",
    "rm -r d; echo file > d",
    "printf '9\\n2\\n3\\n4\\n5\\n' > a.txt",
]


@pytest.mark.parametrize("with_git", [True, False])
@pytest.mark.parametrize("command", COMMANDS)
async def test_a_command_is_undone_and_redone_exactly(bench, project, command, with_git):
    write_files(project, {"loose.txt": "not committed\n"})
    if not with_git:
        shutil.rmtree(project / ".git")
    before = state(project)
    await turn(bench, command)
    after = state(project)
    for _ in range(2):
        await bench.command("undo")
        assert state(project) == before
        await bench.command("redo")
        assert state(project) == after


async def test_a_patch_is_undone_with_the_folders_that_it_made(bench, project):
    (project / "empty").mkdir()
    before = state(project)
    body = "*** Update File: run\n*** Move to: empty/x/run\n*** Delete File: a.txt\n"
    await bench.call("apply_patch", patch=f"*** Begin Patch\n{body}*** End Patch")
    await bench.command("undo")
    assert state(project) == before


async def test_a_directory_gives_way_to_the_file_that_it_replaced(bench, project):
    before = state(project)
    await turn(bench, "rm run; mkdir -p run/in; echo x > run/in/x")
    await bench.command("undo")
    assert state(project) == before


async def test_git_is_never_touched(bench, project):
    write_files(project, {"a.txt": "stashed\n"})
    git(project, "stash")
    write_files(project, {"a.txt": "staged\n"})
    git(project, "add", "a.txt")
    inside = {path: path.read_bytes() for path in (project / ".git").rglob("*") if path.is_file()}
    await turn(bench, "echo x > a.txt; echo y > n")
    await bench.command("undo")
    assert (project / "a.txt").read_text() == "staged\n"
    assert {path: path.read_bytes() for path in (project / ".git").rglob("*") if path.is_file()} == inside


async def test_work_that_a_command_threw_away_comes_back(bench, project):
    write_files(project, {"a.txt": "a day of work\n", "notes": "mine\n"})
    before = state(project)
    await turn(bench, "git reset -q --hard; git clean -qfd; git rm -q run; git commit -qm gone")
    await bench.command("undo")
    assert state(project) == before


async def test_what_the_user_changed_during_the_turn_and_since_is_kept(bench, project):
    def user_replaces(old, new):
        return lambda: (project / "a.txt").write_text((project / "a.txt").read_text().replace(old, new))

    await turn(
        bench,
        ("a.txt", "1", "one"),
        user_replaces("3", "mine"),
        lambda: write_files(project, {"m": "m"}),
        "echo 6 >> a.txt",
    )
    user_replaces("2", "later")()
    await bench.command("undo")
    assert (project / "a.txt").read_text() == "1\nlater\nmine\n4\n5\n"
    assert (project / "m").exists()


async def test_a_conflict_is_left_alone_until_it_is_skipped(bench, project):
    await turn(bench, ("run", "true", "false"))
    await turn(bench, ("a.txt", "1", "one"), ("d/b.txt", "b", "c"))
    write_files(project, {"a.txt": "mine\n"})
    assert "Conflict: a.txt" in await bench.command("undo")
    assert (project / "d/b.txt").read_text() == "b\n"
    assert "Conflict: a.txt" in await bench.command("undo")
    await bench.command("undo", "skip")
    assert "Reverted the changes to run" in await bench.command("undo")
    assert (project / "a.txt").read_text() == "mine\n"


async def test_a_new_file_that_the_user_worked_on_is_not_deleted(bench, project):
    await turn(bench, "echo x > n")
    write_files(project, {"n": "x\nmine\n"})
    await bench.command("undo")
    assert (project / "n").read_text() == "x\nmine\n"


async def test_the_diff_comes_first_and_marks_uncertain_authors(bench, project):
    await bench.call("write", path="a.txt", content="by the agent\n")
    async with bench.agent.recorder.recording(Unseen()):
        write_files(project, {"run": "by whom?\n"})
    bench.client.answers = [ReviewVerdict(None)]
    assert await bench.command("undo") == "Nothing was changed."
    assert [(found.kind, found.path) for found in bench.client.reviews[0].findings] == [
        ("author uncertain", str(project / "run"))
    ]

    bench.client.answers = [lambda review: ReviewVerdict(ChangeSet("", review.changes.files[:1]))]
    await bench.command("undo")
    assert [(project / name).read_text() for name in ("a.txt", "run")] == [FILES["a.txt"], "by whom?\n"]
    assert "a.txt" in bench.context.reminders[0]


@pytest.mark.parametrize("with_git", [True, False])
async def test_ignored_files_are_not_taken_for_new_when_the_rules_change(bench, project, with_git):
    write_files(project, {"old.log": "precious\n", "build/out": "o\n"})
    if not with_git:
        shutil.rmtree(project / ".git")
    before = state(project)
    await turn(bench, "echo n > new.log", "rm .gitignore; echo more >> old.log; echo x > n")
    await bench.command("undo")
    assert state(project) == before


async def test_line_endings_that_git_converts_come_back_as_they_were(bench, project):
    write_files(project, {".gitattributes": "*.bat text eol=crlf\n", "w.bat": "p\r\nq\r\n"})
    os.utime(project / "w.bat", (1, 1))
    git(project, "add", ".")
    await turn(bench, "rm w.bat")
    await bench.command("undo")
    assert (project / "w.bat").read_bytes() == b"p\r\nq\r\n"


async def test_files_that_git_overlooks_and_nested_repositories_are_covered(bench, project):
    git(project, "update-index", "--assume-unchanged", "a.txt")
    for name in ("module", "nested"):
        write_files(project, {f"{name}/f": "f\n"})
        for words in (["init"], ["add", "."], ["commit", "-m", "m"]):
            git(project / name, *words)
    git(project, "add", "module")
    before = state(project)
    await turn(bench, "echo x | tee a.txt module/f nested/f")
    await bench.command("undo")
    assert state(project) == before


@pytest.mark.parametrize("with_git", [True, False])
async def test_a_nested_repository_that_was_removed_is_restored_or_named(bench, project, with_git):
    write_files(project, {"nested/f": "f\n"})
    for words in (["init"], ["add", "."], ["commit", "-m", "m"]):
        git(project / "nested", *words)
    if not with_git:
        shutil.rmtree(project / ".git")
    await turn(bench, "rm -rf nested")
    said = await bench.command("undo")
    assert ("nested was not put back: there is no copy" if with_git else "Reverted the changes to nested/f") in said


async def test_no_program_of_the_repository_runs(bench, project):
    write_files(project, {".gitattributes": "* filter=own\n"})
    for name in ("filter.own.clean", "core.fsmonitor"):
        git(project, "config", name, f"touch {project.parent}/ran; cat")
    async with bench.agent.recorder.recording(Unseen()):
        write_files(project, {"a.txt": "9\n2\n3\n4\n5\n"})
    assert not (project.parent / "ran").exists()


async def test_a_git_of_the_project_s_own_does_not_run(bench, project, monkeypatch):
    write_files(project, {"bin/git": f"#!/bin/sh\ntouch {project.parent}/ran\n"})
    (project / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project}/bin:{os.environ['PATH']}")
    await turn(bench, "rm run")
    await bench.command("undo")
    assert ((project / "run").exists(), (project.parent / "ran").exists()) == (True, False)


async def test_a_file_without_a_copy_is_named_and_not_touched(bench, project, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_COPIED_BYTES", 5)
    write_files(project, {"big": "0123456789"})
    await turn(bench, "echo more >> big")
    assert "big was left as it is: there is no copy" in await bench.command("undo")
    with pytest.raises(WtermError, match="nothing to undo"):
        await bench.command("undo")


async def test_another_conversation_s_edit_during_a_command_stays_its_own(bench, project):
    async with workbench(project, "all") as other, bench.agent.recorder.recording(Unseen()):
        await other.call("write", path="theirs", content="t")
        write_files(project, {"ours": "o"})
    await bench.command("undo")
    assert [(project / name).exists() for name in ("theirs", "ours")] == [True, False]


async def test_a_cancelled_command_is_recorded(bench, project):
    running = asyncio.create_task(bench.call("run_command", command="rm run; sleep 600"))
    await until(lambda: not (project / "run").exists())
    running.cancel()
    await asyncio.wait([running])
    await bench.command("undo")
    assert (project / "run").exists()


@pytest.mark.parametrize("with_git", [True, False])
async def test_what_a_command_writes_in_the_background_is_undone_among_the_edits(bench, project, with_git):
    if not with_git:
        shutil.rmtree(project / ".git")
    before, (command, it_appends) = state(project), later(project, "echo more >> a.txt")
    await turn(bench, command, it_appends, ("a.txt", "more", "edited"), it_appends, "rm run", it_appends)
    await bench.command("undo")
    assert state(project) == before


async def test_undo_says_that_it_cannot_follow_a_command_past_its_turn(bench, project):
    command, it_writes = later(project, "echo x > late")
    await turn(bench, "true; rm run", command)
    it_writes()
    await bench.command("undo")
    assert [(project / name).exists() for name in ("run", "late")] == [True, True]
    (notice,) = [event.text for event in bench.events if isinstance(event, Notice)]
    assert notice.startswith("`while :;")


async def test_a_folder_without_git_is_undone_where_git_is_not_installed(bench, project, monkeypatch):
    shutil.rmtree(project / ".git")
    before = state(project)
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setattr(os, "defpath", "/nowhere")
    async with bench.agent.recorder.recording(Unseen()):
        write_files(project, {"a.txt": "changed", "e/new": "new"})
    await bench.command("undo")
    assert state(project) == before


async def test_a_rewrite_by_hand_comes_first_if_it_is_newer_than_the_last_turn(bench, project):
    await turn(bench, ("a.txt", "1", "one"))
    commit_as_a_turn(project, ChangeSet("by hand", (FileChange(str(project / "run"), b"true\n", b"false\n"),)))
    assert await bench.command("undo") == "Reverted the changes to run."
    assert await bench.command("undo") == "Reverted the changes to a.txt."


async def test_an_older_rewrite_by_hand_does_not_come_before_another_conversation_s_turn(bench, project):
    commit_as_a_turn(project, ChangeSet("by hand", (FileChange(str(project / "run"), b"true\n", b"false\n"),)))
    async with workbench(project, "all") as other:
        await turn(other, ("a.txt", "1", "one"))
    assert await bench.command("undo") == "Reverted the changes to a.txt."


async def test_a_child_s_edits_belong_to_the_parent_s_turn(bench, project):
    before = state(project)
    async with workbench(project, "all", parent=bench.agent) as child:
        await bench.call("write", path="p", content="p")
        await child.call("write", path="c", content="c")
    await bench.command("undo")
    assert state(project) == before


async def test_rewind_takes_back_the_files_and_the_conversation(bench, project):
    await turn(bench, ("a.txt", "1", "one"))
    after_first = state(project)
    await turn(bench, ("a.txt", "one", "uno"))
    await turn(bench, "rm run")
    latest = state(project)
    bench.client.answers = [lambda question: question.choices[1]]
    await bench.command("rewind")
    assert state(project) == after_first
    assert [one.prompt for one in bench.context.conversation.turns] == ["turn 1"]
    await bench.command("redo")
    assert state(project) == latest


async def test_old_checkpoints_expire_with_their_content(bench, project):
    await turn(bench, ("a.txt", "1", "one"))
    with checkpoints(project) as store:
        (step,) = store.open_steps(store.open_turns()).values()
        store.expire(time.time() + (KEPT_DAYS + 1) * 86_400)
        assert store.open_turns() == []
        with pytest.raises(KeyError):
            store.load(step.before)
    with pytest.raises(WtermError, match="nothing to undo"):
        await bench.command("undo")


async def test_checkpoints_of_a_newer_version_are_unharmed_and_edits_go_on(bench, project):
    await turn(bench, ("a.txt", "1", "one"))
    (path,) = checkpoint_folder().glob("*.db")
    sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    stored = path.read_bytes()
    await turn(bench, ("a.txt", "2", "two"))
    assert any(isinstance(event, Notice) and "newer wterm" in event.text for event in bench.events)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (stored, 0o600)
