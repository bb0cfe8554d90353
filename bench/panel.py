"""What the panel costs the keyboard: in a long conversation beside a short one, and streaming beside idle.

python -m bench.panel
"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from agent.core.conversations import store
from agent.model.entries import AssistantEntry, Call, Entry, ResultEntry, UserEntry
from agent.protocol.conversations import Summary
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, Outer

ANSWER = (
    "The cause is in `parse`, which **drops** the last flag when two of them share a prefix.\n\n"
    "- It compares by prefix\n- It stops at the first hit\n\n"
    "```python\ndef parse(words):\n    return [word for word in words if word in FLAGS]\n```\n\n"
)
PAGE_UP = "\x1b[5~"
DELTAS_A_SECOND = 100


class Stream:
    """Deltas at a fast model's pace, until told to stop."""

    stopped = False

    def __iter__(self) -> Iterator[dict[str, str]]:
        while not self.stopped:
            for start in range(0, len(ANSWER), 5):
                time.sleep(1 / DELTAS_A_SECOND)
                yield {"content": ANSWER[start : start + 5]}


def store_conversation(root: Path, turns: int) -> None:
    summary = Summary(store.new_id(), str(root), "question 0", time.time())
    for turn in range(turns):
        call = Call(f"call{turn}", "grep", '{"pattern": "parse"}')
        entries: list[Entry] = [
            UserEntry(f"question {turn}", f"question {turn}"),
            AssistantEntry("model", calls=(call,)),
            ResultEntry(call.id, True, "cli.py:1: def parse(words):"),
            AssistantEntry("model", f"{ANSWER}End of turn {turn}."),
        ]
        for entry in entries:
            store.append(summary, str(turn), entry)


def echoes(outer: Outer, keys: int) -> list[float]:
    """Milliseconds from each key to its letter on the screen."""
    times = []
    for number in range(keys):
        typed = "Q" * (number % 20 + 1)
        sent = outer.send("Q")
        times.append(1000 * (outer.until(typed) - sent))
        if len(typed) == 20:
            outer.send("\x15")
            outer.until_gone("Q")
        outer.idle(0.02 + number % 7 * 0.005)
    return times


def pages(outer: Outer) -> list[float]:
    times = []
    for _ in range(20):
        before, sent = outer.text, outer.send(PAGE_UP)
        times.append(1000 * (outer.until(lambda before=before: outer.text != before) - sent))
        outer.idle(0.1)
    return times


def p95(times: list[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


def in_conversation(root: Path, turns: int, server: ModelServer) -> tuple[float, float, float]:
    store_conversation(root, turns)
    with Outer("--continue", cwd=root, env=server.env(), columns=200, rows=50) as outer:
        opened = outer.until(f"End of turn {turns - 1}.", 200) - outer.started
        outer.idle(6)  # the agent loads its model library
        return opened, statistics.median(echoes(outer, 60)), statistics.median(pages(outer))


def beside_stream(root: Path, server: ModelServer) -> tuple[list[float], list[float]]:
    with Outer(cwd=root, env=server.env(), columns=200, rows=50) as outer:
        server.script += ["Ready.", Reply(deltas=(stream := Stream()))]
        outer.ready().send(AGENT, "hello\r", AGENT)
        outer.until("Ready.")
        outer.idle(3)
        idle = echoes(outer, 300)
        outer.send(AGENT, "explain\r", AGENT)
        outer.until("first hit")
        streaming = echoes(outer, 300)
        stream.stopped = True
        return idle, streaming


def first_request(root: Path, server: ModelServer, thinking_seconds: float) -> float:
    """Seconds from Enter to the request, in a panel that was opened this long before."""
    with Outer(cwd=root, env=server.env()) as outer:
        server.script.append("Ready.")
        seen = len(server.requests)
        outer.ready().send(AGENT, "hello")
        outer.idle(thinking_seconds)
        sent = outer.send("\r")
        outer.until(lambda: len(server.requests) > seen)
        return time.perf_counter() - sent


def report(name: str, base: float, measured: float) -> None:
    print(f"{name:<56}{base:8.2f}{measured:8.2f}{measured / base:7.2f}×", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        for name in [name for name in os.environ if name.startswith(("XDG_", "WTERM_"))]:
            del os.environ[name]
        os.environ.update(HOME=folder, WTERM_EMBEDDER="none")
        root = Path(folder, "project").resolve()
        subprocess.run(["git", "init", "-q", root], check=True)
        idle, streaming = beside_stream(root, server)
        report("shell echo, median ms: idle, streaming", statistics.median(idle), statistics.median(streaming))
        report("shell echo, p95 ms: idle, streaming", p95(idle), p95(streaming))
        at_once, later = first_request(root, server, 0), first_request(root, server, 10)
        print(f"Enter to the request, s: {at_once:.2f} as the panel opens, {later:.2f} ten seconds after", flush=True)
        names = "launch to resumed, s", "prompt echo, median ms", "page up, median ms"
        short, long = in_conversation(root, 80, server), in_conversation(root, 1000, server)
        for name, base, measured in zip(names, short, long, strict=True):
            report(f"{name}: 80 turns, 1,000 turns", base, measured)


if __name__ == "__main__":
    main()
