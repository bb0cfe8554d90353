"""What the policy, the PTY and the sandbox add to a command, beside a bare `bash -c` on a pipe and in a PTY.

usage: python -m bench.commands [PROJECT]
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.support.basics import WTERM
from tests.support.clients import workbench

ROUNDS = 15
CASES = (
    *(("ask", "ls"), ("ask", "git status --short"), ("sandboxed", "ls")),
    *(("all", "seq 200000"), ("all", "seq -f '\t%g' 200000")),
)


def timed(argv, root):
    start = time.perf_counter()
    subprocess.run(argv, cwd=root, capture_output=True, check=True)
    return time.perf_counter() - start


def timed_in_a_pty(argv, root):
    """The least that any terminal pays: the output is read and thrown away."""
    start = time.perf_counter()
    master, slave = os.openpty()
    with subprocess.Popen(argv, cwd=root, stdin=slave, stdout=slave, stderr=slave), suppress(OSError):
        os.close(slave)
        while os.read(master, 65_536):
            pass
    os.close(master)
    return time.perf_counter() - start


def show(name, rounds):
    ours, *peers = (statistics.median(times) * 1000 for times in zip(*rounds, strict=True))
    print(f"{name:42}{ours:7.0f} ms", *(f"  beside {peer:5.0f} ms {ours / peer:5.1f}x" for peer in peers))


async def main(root):
    for mode, command in CASES:
        async with workbench(root, mode) as bench:
            rounds, bash = [], ["bash", "-c", command]
            for _ in range(ROUNDS):
                start = time.perf_counter()
                assert (await bench.call("run_command", command=command)).ok
                rounds.append((time.perf_counter() - start, timed(bash, root), timed_in_a_pty(bash, root)))
            show(f"run_command {command} ({mode})", rounds)
    policy, python = [WTERM, "policy", "ls"], [sys.executable, "-c", ""]
    show("wterm policy ls, beside an empty Python", [(timed(policy, root), timed(python, root)) for _ in range(ROUNDS)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GIT_PAGER"] = "cat"
        os.environ |= {f"XDG_{kind}_HOME": scratch for kind in ("CONFIG", "DATA", "STATE")}
        asyncio.run(main(Path(*sys.argv[1:]).resolve()))
