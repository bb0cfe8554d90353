"""When servers start and end, and what is said when they misbehave."""

import json
import subprocess

import psutil
import pytest

from tests.agent.features.lsp.projects import scripted
from tests.support.basics import WTERM, until, wait_for, write_files
from tests.support.clients import workbench
from tests.support.processes import children_with, has_watchdog


def pids(bench):
    return [server.pid for server in bench.agent.language_servers.running()]


async def write(bench, content, path="a.py"):
    result = await bench.call("write", path=path, content=content)
    assert result.ok
    return result.text


async def test_a_server_starts_with_the_first_write_to_its_language_and_ends_with_the_conversation(project):
    async with workbench(project, "edits", lsp=scripted("stubborn")) as bench:
        await write(bench, "words\n", "notes.txt")
        assert pids(bench) == []
        assert "a.py:1:1: error: bad word" in await write(bench, "BAD\n")
        [pid] = pids(bench)
    assert not psutil.pid_exists(pid)


async def test_an_idle_server_is_stopped_and_known_diagnostics_outlast_it(project):
    def started():  # not from the pool, which may have stopped the server before a write returns
        return [int(line) for line in (project / "pids").read_text().split()]

    async with workbench(project, "edits", lsp=scripted("signs", idle_seconds=0.05)) as bench:
        await write(bench, "BAD\n")
        [pid] = started()
        await until(lambda: not psutil.pid_exists(pid))
        assert "bad word" not in await write(bench, "x = 1\nBAD\n")
        assert [one == pid for one in started()] == [True, False]


async def test_a_crashed_server_is_restarted_at_once_and_then_held_back(project):
    settings = scripted()
    async with workbench(project, "edits", lsp=settings) as bench:
        assert "Only syntax was checked: scripted exited: fatal: out of luck" in await write(bench, "CRASH\n")
        (project / "a.py").unlink()
        assert "bad word" in await write(bench, "BAD\n")
        await write(bench, "CRASH\n")
        told = [await write(bench, f"CRASH{number}\n") for number in range(3)]
        assert any("it can be started again in" in text for text in told)


@pytest.mark.parametrize(("habit", "cause"), [("broken", "no such component"), ("absurd", "the limit is")])
async def test_a_server_that_cannot_work_is_named_and_syntax_is_checked(project, habit, cause):
    async with workbench(project, "edits", lsp=scripted(habit)) as bench:
        told = await write(bench, "def f(:\n")
    assert cause in told
    assert "syntax error" in told


async def test_silence_is_not_reported_as_clean_and_the_error_is_told_later(project):
    write_files(project, {"hush": ""})
    async with workbench(project, "ask", lsp=scripted(wait_seconds=0.1)) as bench:
        assert "No answer yet from scripted on a.py" in await write(bench, "BAD\n")
        assert bench.client.reviews[0].findings[0].text.startswith("No answer yet")
        asked = await bench.call("lsp", action="diagnostics", path="a.py")
        assert not asked.ok
        assert "No answer yet" in asked.text

        (project / "hush").unlink()
        for number in range(100):
            if "No answer yet" not in (told := await write(bench, f"BAD\n# {number}\n")):
                break
        assert "bad word" in told


@pytest.mark.parametrize("habit", ["lagging", "unversioned"])
async def test_an_answer_about_older_text_is_not_taken_for_fresh(project, habit):
    async with workbench(project, "edits", lsp=scripted(habit)) as bench:
        await write(bench, "x = 1\n")
        assert "No answer" not in await write(bench, "x = 2\n")
        assert "bad word" in await write(bench, "BAD\n")


def test_no_server_outlives_a_killed_agent(project, home):
    server = scripted("stubborn")["servers"]["scripted"]
    lines = [f"{key} = {json.dumps(value)}" for key, value in server.items()]
    config = "\n".join(["[lsp]", "wait_seconds = 40", "[lsp.servers.scripted]", *lines])
    write_files(home, {".config/wterm/config.toml": config})
    write_files(project, {"hush": "", "a.py": ""})
    with subprocess.Popen([WTERM, "tool", "lsp", '{"action": "diagnostics", "path": "a.py"}'], cwd=project) as agent:
        [server] = wait_for(lambda: children_with(agent.pid, "stubborn"))
        wait_for(lambda: has_watchdog(agent.pid, server.pid))
        agent.kill()
    wait_for(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


async def test_a_server_that_asks_for_the_saved_text_gets_it(project):
    async with workbench(project, "edits", lsp=scripted("saves")) as bench:
        await write(bench, "one = 1\n")
        await write(bench, "two = 2\n")
        await until(lambda: (project / "saved").exists() and (project / "saved").read_text() == "two = 2\n")


async def test_nesting_that_would_crash_the_parser_is_not_parsed(project):
    async with workbench(project, "edits", lsp={"enabled": False}) as bench:
        assert "too deep" in await write(bench, "".join(f"{' ' * depth}if 'x':\n" for depth in range(600)))
