"""The `debug` tool, with real debugpy, lldb-dap and gdb."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from agent.features.debug.feature import Debug
from agent.policy.trust import trust
from agent.protocol.client import Verdict
from agent.protocol.events import Indicator
from common.programs import find_program
from tests.support.basics import WTERM, needs, until, wait_for, write_files
from tests.support.clients import workbench
from tests.support.processes import has_watchdog

TOTALS = """\
def total(prices):
    result = 0
    for price in prices:
        result += double(price)
    return result


def double(price):
    return price * 2


print("starting", flush=True)
print("total", total([1, 2, 3]), flush=True)
raise SystemExit(3)
"""
FORGETFUL = """\
import os, subprocess, threading
children = [subprocess.Popen(["sleep", "300"], start_new_session=apart) for apart in (False, True)]
with open("pids.tmp", "w") as file:
    print(os.getpid(), *(child.pid for child in children), file=file)
os.rename("pids.tmp", "pids")
def wait_forever(ticket):
    threading.Event().wait()
wait_forever(7)
"""
NATIVE = """\
#include <stdio.h>
struct point { int x, y; };
int sum(struct point *at, int round) {
  int both = at->x + at->y + round;
  return both;
}
int main(void) {
  struct point origin = {3, 4};
  for (int round = 0; round < 3; round++) sum(&origin, round);
  puts("nearly done");
  fflush(stdout);
  return sum(NULL, 0);
}
"""
WAIT = {"wait_seconds": 90}


def at(path, line, **more):
    return [{"path": path, "line": line, **more}]


def debugging(bench):
    async def debug(action, ok=True, **arguments):
        result = await bench.call("debug", action=action, **WAIT | arguments)
        assert result.ok == ok, result.text
        return result.text

    return debug


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def family(project):
    return [int(pid) for pid in (project / "pids").read_text().split()]


async def test_a_python_program_from_launch_to_exit(project):
    write_files(project, {"totals.py": TOTALS})
    async with workbench(project, "all") as bench:
        debug = debugging(bench)
        stop = await debug("launch", program="totals.py", breakpoints=at("totals.py", 4, condition="price == 2"))
        assert stop.startswith("Stopped (breakpoint) in total at totals.py:4")
        assert ">    4          result += double(price)" in stop
        assert "result = 2" in stop
        assert "only one" in await debug("launch", ok=False, program="totals.py")

        assert (await debug("evaluate", expression="result + price")).startswith("4")
        assert "NameError" in await debug("evaluate", ok=False, expression="nothing")
        reference = re.search(r"prices = .*reference (\d+)", await debug("variables"))[1]
        assert "2 = 3" in await debug("variables", reference=int(reference))

        assert "in double at totals.py:9" in await debug("step_in")
        assert "#1 total at totals.py:4" in await debug("stack")
        assert (await debug("evaluate", expression="len(prices)", frame=1)).startswith("3")
        assert "no frame 9" in await debug("variables", ok=False, frame=9)
        assert "in total at" in await debug("step_out")
        assert "totals.py:3" in await debug("step_over")

        await debug("breakpoints", breakpoints=at("totals.py", 5))
        assert "result = 12" in await debug("continue")
        assert "exited with status 3" in await debug("continue")
        assert await debug("output") == "starting\ntotal 12\n"
        await until(lambda: bench.events.count(Indicator("debug", "")))
        assert "has ended" in await debug("stack", ok=False)


async def test_it_stops_on_caught_exceptions_if_asked_and_on_uncaught_ones_anyway(project):
    write_files(project, {"app/fail.py": "try:\n    int('x')\nexcept ValueError:\n    pass\nkey = 'k'\n{}[key]\n"})
    async with workbench(project, "all") as bench:
        debug = debugging(bench)
        assert "ValueError" in await debug("launch", module="app.fail", exceptions="all")
        crash = await debug("continue", exceptions="uncaught")
        assert "(exception: KeyError 'k') in <module> at app/fail.py:6" in crash


async def test_a_hung_program_is_paused_and_stop_ends_its_children(project):
    write_files(project, {"hang.py": FORGETFUL})
    async with workbench(project, "all") as bench:
        debug = debugging(bench)
        await debug("launch", program="hang.py", breakpoints=at("hang.py", 7))
        assert "is running" in await debug("continue", wait_seconds=0.5)
        assert "Pause it first" in await debug("evaluate", ok=False, expression="1")
        paused = await debug("pause")
        assert "in wait_forever at hang.py:7" in paused
        assert "ticket = 7" in paused
        assert (await debug("evaluate", expression="ticket * len(children)")).startswith("14")
        assert await debug("stop") == "Ended python3 hang.py."
        await until(lambda: all(map(has_ended, family(project))))


async def test_the_time_to_live_ends_a_forgotten_program_with_its_children(project):
    write_files(project, {"hang.py": FORGETFUL})
    async with workbench(project, "all") as bench:
        debug = debugging(bench)
        await debug("launch", program="hang.py", breakpoints=at("hang.py", 8))
        time_to_live = bench.feature(Debug).debugger.time_to_live
        time_to_live.reschedule(time_to_live.when() - 900)
        await until(lambda: all(map(has_ended, family(project))) and Indicator("debug", "") in bench.events)
        assert "time limit of 900 s" in await debug("stack", ok=False)


def test_a_running_program_does_not_outlive_a_killed_agent(project):
    write_files(project, {"hang.py": FORGETFUL.replace("(False, True)", "(False,)")})
    launch = json.dumps({"action": "launch", "program": "hang.py", **WAIT})
    with subprocess.Popen([WTERM, "tool", "--approve", "all", "debug", launch], cwd=project) as agent:
        wait_for((project / "pids").exists)
        leader = str(family(project)[0])
        wait_for(lambda: has_watchdog(agent.pid, leader))
        agent.kill()
    wait_for(lambda: all(map(has_ended, family(project))))


async def test_launching_evaluating_and_conditions_ask_and_looking_does_not(project):
    write_files(project, {"totals.py": TOTALS})
    async with workbench(project, "edits") as bench:
        debug, client = debugging(bench), bench.client
        client.answers.append(Verdict("no"))
        await debug(
            "launch", ok=False, program="totals.py", args=["a b"], breakpoints=at("totals.py", 4, condition="f()")
        )
        assert client.approvals[0].subject == "python3 totals.py 'a b'\nat totals.py:4, stop if f()"
        assert bench.feature(Debug).debugger.last is None

        await debug("launch", program="totals.py", breakpoints=at("totals.py", 4))
        await debug("stack")
        await debug("variables")
        assert len(client.approvals) == 2
        client.answers += [Verdict("no")] * 2
        await debug("evaluate", ok=False, expression="open('made', 'w')")
        await debug("continue", ok=False, breakpoints=at("totals.py", 4, condition="open('made', 'w')"))
        assert not (project / "made").exists()


async def test_a_deny_rule_stops_a_launch(project):
    write_files(project, {"totals.py": TOTALS})
    async with workbench(project, "all", policy={"deny": ["python3 totals.py"]}) as bench:
        assert "deny" in await debugging(bench)("launch", ok=False, program="totals.py")


async def test_a_trusted_projects_interpreter_is_used_though_it_lacks_debugpy(project, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    write_files(project, {"where.py": "import sys\nprefix = sys.prefix\nprint(prefix)\n"})
    async with workbench(project, "all") as bench:
        debug = debugging(bench)
        assert "`wterm trust`" in await debug("launch", program="where.py", wait_seconds=0)
        await debug("stop")
        trust(project)
        assert f"prefix = '{project}/.venv'" in await debug("launch", program="where.py", breakpoints=at("where.py", 3))


async def test_attaching_to_a_listening_program_leaves_it_running(project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    loop = "while True:\n    beat += 1\n    open('beat', 'w').close()\n    time.sleep(0.02)\n"
    write_files(project, {"beat.py": f"import debugpy, time\ndebugpy.listen(('127.0.0.1', {port}))\nbeat = 0\n{loop}"})
    with subprocess.Popen([sys.executable, project / "beat.py"], cwd=project) as program:
        try:
            await until((project / "beat").exists)
            async with workbench(project, "all") as bench:
                debug = debugging(bench)
                assert "beat.py:5" in await debug("attach", port=port, breakpoints=at("beat.py", 5))
                (project / "beat").unlink()
                assert "It runs on" in await debug("stop")
            await until((project / "beat").exists)
        finally:
            program.kill()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"program": "gone.py"}, "There is no file"),
        ({"program": "main.c"}, "give the executable"),
        ({"program": "a.py", "breakpoints": at("gone.py", 1)}, "no file gone.py"),
        ({}, "either `program` or `module`"),
    ],
)
async def test_a_launch_that_cannot_work_says_why_before_asking(project, arguments, cause):
    write_files(project, {"main.c": "", "a.py": ""})
    async with workbench(project) as bench:
        assert cause in await debugging(bench)("launch", ok=False, **arguments)
        assert not bench.client.approvals


async def test_an_adapter_that_dies_is_quoted_and_blocks_no_later_launch(project):
    write_files(project, {"a.lua": ""})
    adapter = {"command": ["sh", "-c", "echo fatal: no licence >&2"], "extensions": ["lua"]}
    async with workbench(project, "all", debug={"adapters": {"moon": adapter}}) as bench:
        for _ in range(2):
            assert await debugging(bench)("launch", ok=False, program="a.lua") == "moon exited: fatal: no licence"


async def test_without_debugpy_the_message_says_how_to_get_it(project, monkeypatch):
    write_files(project, {"a.py": ""})
    monkeypatch.setitem(sys.modules, "debugpy", None)
    monkeypatch.setattr("agent.features.debug.adapters.find_program", lambda *arguments: None)
    async with workbench(project, "all") as bench:
        assert "pip install" in await debugging(bench)("launch", ok=False, program="a.py")


def build(project, source):
    write_files(project, {"main.c": source})
    subprocess.run(["cc", "-g", "-O0", "main.c", "-o", "main"], cwd=project, check=True)


@pytest.fixture(params=["lldb", "gdb"])
def native(request, project):
    if request.param == "lldb" and not find_program("lldb-dap", os.environ["PATH"], project, False):
        pytest.skip("needs lldb-dap")
    if request.param == "gdb":
        said = shutil.which("gdb") and subprocess.check_output(["gdb", "--version"], text=True)
        if not said or int(re.search(r"(\d+)\.\d+", said.partition("\n")[0].split()[-1])[1]) < 14:
            pytest.skip("needs gdb 14 or newer")
    return {"native": request.param}


@needs("cc")
async def test_a_c_program_to_its_crash(project, native):
    build(project, NATIVE)
    async with workbench(project, "all", debug=native) as bench:
        debug = debugging(bench)
        stop = await debug("launch", program="main", breakpoints=at("main.c", 5, condition="round == 2"))
        assert "main.c:5" in stop
        assert "both = 9" in stop
        assert (await debug("evaluate", expression="at->y * 2")).startswith("8")
        assert (await debug("evaluate", expression="origin.x", frame=1)).startswith("3")
        crash = await debug("continue")
        assert re.match(r"Stopped \((exception|signal).* at main.c:4", crash)
        await until(lambda: "nearly done" in bench.feature(Debug).debugger.last.output)
        pid = bench.feature(Debug).debugger.session.debuggee_pid
    await until(lambda: has_ended(pid))


@needs("cc")
async def test_attaching_to_a_hung_c_program(project, native):
    allow_tracing = "#ifdef __linux__\n#include <sys/prctl.h>\n#define TRACEABLE prctl(PR_SET_PTRACER, -1)\n#endif\n"
    body = 'int main(void) {\n  int ticket = 7;\n  TRACEABLE;\n  write(1, "!", 1);\n  for (;;) pause();\n}\n'
    build(project, f"#include <unistd.h>\n{allow_tracing}#ifndef TRACEABLE\n#define TRACEABLE\n#endif\n{body}")
    with subprocess.Popen([project / "main"], stdout=subprocess.PIPE) as program:
        try:
            program.stdout.read(1)
            async with workbench(project, "all", debug=native) as bench:
                debug = debugging(bench)
                await debug("attach", pid=program.pid)
                assert "ticket = 7" in await debug("pause")
                await debug("stop")
            await until(lambda: psutil.Process(program.pid).status() == psutil.STATUS_SLEEPING)
        finally:
            program.kill()


@pytest.mark.timeout(25)  # an unanswered request would be waited for longer
async def test_an_adapter_is_asked_only_for_what_it_offers_and_its_errors_are_spelt_out(project):
    write_files(project, {"a.lua": "print(1)\n"})
    adapter = {"command": [sys.executable, "-I", str(Path(__file__).with_name("plain_adapter.py"))]}
    async with workbench(project, "all", debug={"adapters": {"lua": adapter | {"extensions": ["lua"]}}}) as bench:
        assert (await bench.call("debug", action="launch", program="a.lua")).text == "No runtime for Lua"
        stops = [{"path": "a.lua", "line": 1, "condition": "x"}]
        assert "no conditional" in (await bench.call("debug", action="launch", program="a.lua", breakpoints=stops)).text
