"""Eight conversations that stream and run commands: the echo of keys beside them, and their memory.

usage: python -m bench.agents [SECONDS]    for which each response streams, before its command
"""

import itertools
import multiprocessing
import os
import re
import statistics
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from bench.checkpoint import make_project
from bench.panel import DELTAS_A_SECOND, Stream
from bench.terminal import echoes, scratch_home, tmux, wterm
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import LEADER, PROMPT


@contextmanager
def model_in_a_process(steps, seconds):
    """Its threads would otherwise delay the one that times the keys. It counts each task's steps."""

    def reply(request):
        steps[int(re.search(r"task-(\d+)", request.text)[1])] += 1
        command = {"name": "run_command", "arguments": '{"command": "seq 2000 | tee numbers; git status --short"}'}
        call = {"index": 0, "id": f"c{time.monotonic_ns()}", "type": "function", "function": command}
        return Reply(
            deltas=itertools.chain(itertools.islice(Stream(), int(seconds * DELTAS_A_SECOND)), [{"tool_calls": [call]}])
        )

    server = ModelServer(otherwise=reply)
    process = multiprocessing.get_context("fork").Process(target=lambda: os.nice(10) and server.serve_forever())
    process.start()
    try:
        yield server
    finally:
        process.kill()
        server.server_close()


def megabytes(window):
    """Of the window, the agent, the sandboxes and the shells, with shared pages divided among their users."""
    total = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("HOME") == os.environ["HOME"] or window in process.parents():
                total += process.memory_full_info().pss
    return total / 1e6


def p95s(*terminals):
    """tmux does nothing but echo, so it shows what the busy cores alone cost."""
    rounds = [[echoes(terminal) for terminal in terminals] for _ in range(3)]
    return [statistics.quantiles(itertools.chain(*waits), n=20)[-1] for waits in zip(*rounds, strict=True)]


def main(home, seconds, count=8):
    make_project(project := home / "project", 1000)
    steps = multiprocessing.Array("i", count)
    with model_in_a_process(steps, seconds) as server, wterm(project, **server.env()) as outer, tmux(home) as peer:

        def start(number):
            outer.send(LEADER, "k")
            outer.until("Start a task")
            outer.send(f"task-{number}\r")
            outer.until(lambda: steps[number] > 1)

        outer.ready().until("index ✓")
        outer.idle(3)
        peer.until(PROMPT)
        idle = p95s(outer, peer)
        start(0)
        outer.idle(5)
        with_one = megabytes(outer.window)
        for number in range(1, count):
            start(number)
        began, before = time.monotonic(), sum(steps)
        busy = p95s(outer, peer)
        pace = (sum(steps) - before) / (time.monotonic() - began)
        each = (megabytes(outer.window) - with_one) / (count - 1)
        assert outer.lines[0].count("●") == count, outer.text
    for name, alone, beside in zip(("wterm", "tmux"), idle, busy, strict=True):
        print(f"{name}: echo p95 {alone:.2f} ms idle, {beside:.2f} ms beside {count}, {beside / alone:.2f}×")
    print(f"{pace:.1f} responses and commands a second; {with_one:.0f} MB with one, and {each:.0f} MB for each other")


if __name__ == "__main__":
    with scratch_home() as scratch:
        main(scratch, float(sys.argv[1]) if sys.argv[1:] else 5)
