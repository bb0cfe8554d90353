"""The cost of a checkpoint beside `git status`, in a project of 50,000 files that is made for the run.

usage: python -m bench.checkpoint [FILES]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from agent.changes.undo.attribution import Command
from agent.changes.undo.mentions import mentions_in
from agent.changes.undo.snapshot import ProjectSnapshot
from agent.changes.undo.store import TurnRecord

ROUNDS = 9


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def git(root: Path, *words: str) -> None:
    identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
    subprocess.run(["git", *identity, *words], cwd=root, check=True, stdout=subprocess.DEVNULL)


def make_project(root: Path, count: int) -> list[Path]:
    files = [root / f"package{n // 500}" / f"module{n // 20}" / f"file{n}.py" for n in range(count)]
    for number, path in enumerate(files):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number % 1000}\n" * 100)
    time.sleep(2)  # git compares the content of files that are as fresh as its index
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        git(root, *words)
    for path in files[:100]:  # work in progress
        path.write_text("changed = True\n")
        path.with_suffix(".new").write_text(str(path))
    return files


def one_command(root: Path, written: list[Path]) -> tuple[float, float]:
    start = time.perf_counter()
    command = Command("make", mentions_in("make", str(root), {}), time.time_ns())
    with closing(ProjectSnapshot.take(root, TurnRecord("turn", "", "bench"), [command])) as snapshot:
        before = time.perf_counter() - start
        for path in written:
            path.write_text(str(time.time()))
        return before, timed(snapshot.record)


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = f"{folder}/data"
        root = Path(folder, "project").resolve()
        files = make_project(root, count)
        first, _ = one_command(root, [])
        rounds = [
            (timed(lambda: git(root, "status")), *one_command(root, files[1000 + 10 * n :][:10])) for n in range(ROUNDS)
        ]
        status, before, after = map(statistics.median, zip(*rounds, strict=True))
        shutil.rmtree(root / ".git")
        plain_first, _ = one_command(root, [])
        plain = statistics.median(one_command(root, [])[0] for _ in range(3))
    rows = {
        "git status": status,
        "first checkpoint ever": first,
        "checkpoint before a command": before,
        "checkpoint after it (10 files written)": after,
        "without git: first checkpoint ever": plain_first,
        "without git: later checkpoints": plain,
    }
    for name, seconds in rows.items():
        print(f"{name:42}{seconds * 1000:8.0f} ms {seconds / status:6.1f}×")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
