"""Absurd input to every tool that takes files or text. Each must answer, or refuse, within a cap on time and memory.

python -m bench.stress_inputs
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.basics import WTERM, write_files

MOST_SECONDS = 30
MOST_BYTES = 1_000_000_000  # of all wterm's processes together
MOST_OUTPUT = 250_000
DEEP = 10_000


def lay_out(project: Path) -> None:
    with (project / "huge.py").open("wb") as file:
        for _ in range(2000):
            file.write(b"needle = haystack(1)\n" * 50_000)
    deep = {
        "deep.py": f"needle = {'haystack(' * DEEP}1{')' * DEEP}\n",
        "deep.js": f"{'if (a) {' * DEEP}needle(){'}' * DEEP}",
    }
    write_files(project, deep | {"line.py": "needle = haystack(1); " * 2_300_000})


def calls() -> Iterator[tuple[str, dict[str, object]]]:
    for path in ("huge.py", "line.py", "deep.py"):
        yield "read_files", {"files": [{"path": path}]}
        yield "read_files", {"files": [{"path": path, "start_line": 90_000_000}]}
        yield "grep", {"pattern": "needle", "path": path}
        yield "edit", {"path": path, "old": "needle =", "new": "pin ="}
        yield "edit", {"path": path, "old": "nothing\nlike\nthis", "new": "x"}
        yield "write", {"path": f"copy-{path}", "content": "[" * DEEP}
        yield "code_graph", {"path": path, "relation": "outline"}
        yield "ast_search", {"pattern": "haystack($X)", "language": "python", "path": path}
        yield "ast_edit", {"pattern": "haystack($X)", "replacement": "stack($X)", "language": "python", "path": path}
        yield "attach_artifact", {"path": path}
        yield "read_skill", {"path": path}
        yield "run_command", {"command": f"cat {path}", "wait_seconds": 5}
    yield "search_codebase", {"query": "needle haystack"}
    yield "open_review", {}
    yield "ast_search", {"pattern": f"{'f(' * DEEP}$X{')' * DEEP}", "language": "python"}
    yield "grep", {"pattern": f"{'(' * DEEP}a{')' * DEEP}"}
    yield "glob", {"pattern": f"{'{a,' * DEEP}b{'}' * DEEP}"}
    yield "run_command", {"command": f"echo {'$(' * DEEP}{')' * DEEP}"}
    yield "run_command", {"command": "yes", "wait_seconds": 5}
    yield "run_command", {"command": "cat /dev/urandom", "wait_seconds": 5}
    yield "read_files", {"files": [{"path": "/dev/zero"}]}


def measure(project: Path, name: str, arguments: dict[str, object]) -> bool:
    words = [WTERM, "tool", "--approve", "all", name, json.dumps(arguments)]
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(words, cwd=project, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
                if peak > MOST_BYTES or time.perf_counter() - started > MOST_SECONDS:
                    process.kill()
            time.sleep(0.05)
        output.seek(0)
        said = output.read(MOST_OUTPUT + 1).decode(errors="replace")
    unworded = "Traceback" in said or f"{name} failed: " in said
    held = process.returncode in (0, 1) and len(said) <= MOST_OUTPUT and not unworded
    figures = f"{time.perf_counter() - started:5.1f} s {peak / 1e6:5.0f} MB"
    print(f"{'held' if held else 'FAILED':7}{figures}  {name} {words[-1][:60]}  → {said[:90]!a}", flush=True)
    return held


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, WTERM_EMBEDDER="none")
        subprocess.run(["git", "init", "-q", project := Path(folder, "project")], check=True)
        lay_out(project)
        return 0 if all([measure(project, *call) for call in calls()]) else 1  # noqa: C419 (all must run)


if __name__ == "__main__":
    sys.exit(main())
