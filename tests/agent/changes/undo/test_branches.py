"""Undo among checkouts, merges and stashes."""

import pytest

from common.errors import WtermError
from tests.support.basics import git, write_files
from tests.support.turns import FILES, state, turn

TOPIC = {"a.txt": "1\n2\n3\n4\ntopic\n", "only-topic": "t\n"}


@pytest.fixture(autouse=True)
def topic(bench, project):
    git(project, "switch", "-c", "topic")
    write_files(project, TOPIC)
    git(project, "rm", "-q", "run")
    git(project, "add", ".")
    git(project, "commit", "-m", "topic")
    git(project, "switch", "main")


@pytest.mark.parametrize(
    "move",
    [
        "git checkout -q topic",
        "git switch -q --detach topic",
        "git merge -q topic",
        "git merge -q --no-ff -m m topic",
        "git pull -q . topic",
        "git rebase -q topic",
        "git config core.logAllRefUpdates false; rm -r .git/logs; git switch -q topic",
    ],
)
@pytest.mark.parametrize("then", ["", "; sed -i.b s/1/one/ a.txt; echo n > new"])
async def test_only_what_the_command_did_beside_the_move_is_undone(bench, project, move, then):
    await turn(bench, move + then)
    said = await bench.command("undo")
    assert git(project, "status", "--short") == ""
    assert (project / "a.txt").read_text() == TOPIC["a.txt"]
    assert "a.txt, only-topic was left as it is: git " in said


async def test_converted_line_endings_do_not_pass_for_a_change(bench, project):
    git(project, "config", "core.autocrlf", "true")
    await turn(bench, "git switch -q topic; echo more >> a.txt")
    await bench.command("undo")
    assert (project / "a.txt").read_bytes() == TOPIC["a.txt"].replace("\n", "\r\n").encode()


async def test_work_that_a_forced_checkout_threw_away_waits_for_its_branch(bench, project):
    write_files(project, {"a.txt": "mine\n", "d/b.txt": "mine too\n"})
    before = state(project)
    await turn(bench, "git checkout -qf topic")
    assert "it was changed on main, which is not checked out" in await bench.command("undo")
    assert git(project, "status", "--short") == ""
    git(project, "switch", "main")
    await bench.command("undo")
    assert state(project) == before


@pytest.mark.parametrize(
    "command",
    ["git switch -qc new; echo x > a.txt; git commit -qam x", "git reset -q --hard topic", "git checkout topic ."],
)
async def test_a_commit_or_reset_is_no_move(bench, project, command):
    before = state(project)
    await turn(bench, command)
    await bench.command("undo")
    assert state(project) == before


async def test_stashed_work_can_be_undone_once_it_is_back_and_blocks_nothing_meanwhile(bench, project):
    await turn(bench, "echo first > first")
    await turn(bench, ("a.txt", "1", "one"), "echo n > new")
    git(project, "stash")
    assert "Already as before: a.txt" in await bench.command("undo")
    assert await bench.command("undo") == "Reverted the changes to first."
    with pytest.raises(WtermError, match="nothing to undo"):
        await bench.command("undo")
    git(project, "stash", "pop")
    await bench.command("undo")
    assert (project / "a.txt").read_text() == FILES["a.txt"]
