"""Undo takes back what its own turn did: not the user's saves, and not another conversation's work."""

import asyncio
import json
import subprocess

import pytest

from agent.changes.undo.store import checkpoint_folder, snapshot_folders
from agent.policy.sandbox.availability import why_no_sandbox
from tests.support.basics import WTERM, run_wterm, until, wait_for, write_files
from tests.support.clients import workbench
from tests.support.turns import FILES, state, turn

WAIT = "touch ~/up; until [ -e ~/go ]; do sleep 0.02; done"


def texts(project, *names):
    return [(project / name).read_text() if (project / name).exists() else None for name in names]


async def test_a_sandboxed_command_is_over_when_it_exits(bench, project):
    if reason := why_no_sandbox(project):
        pytest.skip(reason)
    bench.context.mode = "sandboxed"
    await turn(
        bench, "echo 6 >> a.txt", lambda: write_files(project, {"mine": "m", "a.txt": f"0\n{FILES['a.txt']}6\n"})
    )
    assert await bench.command("undo") == "Reverted the changes to a.txt."
    assert texts(project, "a.txt", "mine") == [f"0\n{FILES['a.txt']}", "m"]


async def test_a_command_in_the_background_is_over_when_it_ends(bench, project, home):
    def user_saves_after_it():
        (home / "go").touch()
        wait_for(lambda: not snapshot_folders(project))
        write_files(project, {"a.txt": f"0\n{FILES['a.txt']}6\n"})

    await turn(bench, f"({WAIT}; echo 6 >> a.txt) &", user_saves_after_it)
    await bench.command("undo")
    assert texts(project, "a.txt") == [f"0\n{FILES['a.txt']}"]


async def test_what_the_user_saves_beside_a_server_is_left(bench, project):
    write_files(project, {"server": "sleep 600\n"})
    saved = {"server": "# mine\n", "new": "mine\n"}
    await turn(bench, "sh server > out &", lambda: write_files(project, saved), "echo x > a.txt")
    said = await bench.command("undo")
    assert texts(project, *saved, "out", "a.txt") == [*saved.values(), None, FILES["a.txt"]]
    assert "Each of new, server was left as it is: it changed while a command ran in the background." in said


@pytest.mark.parametrize(
    ("slow", "quick", "undone"),
    [
        ("echo A > a.txt", "echo B > run", True),
        ("sh ~/a.sh", "echo B > run", True),
        ("echo A > a.txt", "sh ~/b.sh", True),
        ("sh ~/a.sh a.txt", "sh ~/b.sh run", True),
        ("sh ~/a.sh", "sh ~/b.sh", False),
    ],
)
async def test_two_commands_at_once_each_keep_their_own_writes(bench, project, home, slow, quick, undone):
    write_files(home, {"a.sh": "echo A > a.txt", "b.sh": "echo B > run"})
    # Both write while both run, and the quick one ends first.
    first = asyncio.create_task(turn(bench, f"{WAIT}; {slow}; touch ~/a; until [ -e ~/end ]; do sleep 0.02; done"))
    await until((home / "up").exists)
    async with workbench(project, "all") as other:
        await turn(other, f"touch ~/go; until [ -e ~/a ]; do sleep 0.02; done; {quick}")
        (home / "end").touch()
        await first
        said = await other.command("undo")
        assert texts(project, "a.txt", "run") == ["A\n", FILES["run"] if undone else "B\n"]
    if undone:
        await bench.command("undo")
        assert texts(project, "a.txt") == [FILES["a.txt"]]
    else:
        assert "another conversation's command may have changed it" in said


def killed_during(project, home, command):
    arguments = json.dumps({"command": f"{command}; {WAIT}"})
    with subprocess.Popen([WTERM, "tool", "--approve", "all", "run_command", arguments], cwd=project) as agent:
        wait_for((home / "up").exists)
        agent.kill()
    return wait_for(lambda: list(checkpoint_folder().glob("*/ended")))[0]


async def test_what_a_command_did_before_a_kill_is_undone(bench, project, home):
    write_files(project, {"a.txt": "a day of work\n", "notes": "mine\n", "secret.log": "ignored\n"})
    before = state(project)
    killed_during(project, home, "git reset -q --hard; git clean -qfdx; echo x > new")
    assert run_wterm("undo", "--yes", cwd=project).returncode == 0
    assert (state(project), snapshot_folders(project)) == (before, [])


async def test_what_the_user_did_after_a_kill_stays_also_when_a_turn_comes_between(bench, project, home):
    ended = killed_during(project, home, "echo x | sh -c 'tee a.txt run'").stat().st_mtime_ns
    mine = {"run": "mine\n", "new": "mine\n"}
    wait_for(lambda: write_files(project, mine) or (project / "run").stat().st_ctime_ns > ended)
    await bench.call("write", path="later", content="l")
    await bench.agent.recorder.end_turn()
    assert await bench.command("undo") == "Reverted the changes to later."
    assert "changed after wterm was killed" in await bench.command("undo")
    assert texts(project, "a.txt", *mine) == [FILES["a.txt"], *mine.values()]
