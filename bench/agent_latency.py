"""What wterm adds to a model's own time, beside bare litellm against the same server.

python -m bench.agent_latency
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.model_server import ModelServer, Reply, Request
from tests.support.outer import AGENT, Outer

ROUNDS = 3
CALLS = 40
TYPING_SECONDS = 8

BARE_LOOP = """
import asyncio, os
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
import litellm

async def main():
    messages = [{"role": "user", "content": "go"}]
    while True:
        stream = await litellm.acompletion(model=os.environ["WTERM_MODEL"], messages=messages, stream=True)
        reply = litellm.stream_chunk_builder([chunk async for chunk in stream]).choices[0].message
        if not reply.tool_calls:
            return
        messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": open("a.txt").read()}]

asyncio.run(main())
"""


class Reader:
    """A model that reads one file again and again, and notes when each request came."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def __call__(self, _request: Request) -> Reply:
        self.times.append(time.perf_counter())
        more = len(self.times) <= CALLS
        return Reply(calls=[("read_files", {"files": [{"path": "a.txt"}]})]) if more else Reply("Finished.")

    def figures(self, since: float) -> tuple[float, float]:
        steps = [later - earlier for earlier, later in zip(self.times[1:], self.times[2:], strict=False)]
        return self.times[0] - since, statistics.median(steps)


def bare(project: Path) -> tuple[float, float]:
    with ModelServer(otherwise=(reader := Reader())) as server:
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-Wignore", "-c", BARE_LOOP], cwd=project, env=os.environ | server.env(), check=True
        )
    return reader.figures(started)


def panel(project: Path, typing_seconds: float) -> tuple[float, float]:
    with ModelServer(otherwise=(reader := Reader())) as server, Outer(cwd=project, env=server.env()) as outer:
        outer.ready()
        outer.send(AGENT, "go")
        outer.idle(typing_seconds)
        entered = outer.send("\r")
        outer.until("Finished.")
    return reader.figures(entered)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, WTERM_EMBEDDER="none")
        project = Path(folder, "project")
        subprocess.run(["git", "init", "-q", project], check=True)
        (project / "a.txt").write_text("a line\n" * 20)
        rounds = [(*bare(project), *panel(project, 0), panel(project, TYPING_SECONDS)[0]) for _ in range(ROUNDS)]
    bare_start, bare_step, cold, step, warm = (statistics.median(figure) for figure in zip(*rounds, strict=True))
    for name, ours, theirs in (
        ("Enter to request, pressed as the panel opens", cold, bare_start),
        (f"Enter to request, after {TYPING_SECONDS} s of typing", warm, bare_start),
        ("one response and its tool call", step, bare_step),
    ):
        print(f"{name:46}{ours * 1000:8.0f} ms   bare litellm {theirs * 1000:6.0f} ms   ratio {ours / theirs:5.2f}")


if __name__ == "__main__":
    main()
