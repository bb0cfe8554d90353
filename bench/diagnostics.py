"""What a write's diagnostics cost, beside running the same checker from the command line.

python -m bench.diagnostics
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.basics import git, write_files
from tests.support.clients import workbench

MODULES, ROUNDS = 1000, 10
TY = Path(sys.executable).with_name("ty")


def lay_out(root: Path) -> None:
    functions = "".join(f"\n\ndef step{n}(value: int) -> int:\n    return value + {n}\n" for n in range(20))
    files = {f"pkg/m{n}.py": f"from pkg import m{n // 2}\n\nSIZE = 0{functions}" for n in range(MODULES)}
    write_files(root, files | {"pyproject.toml": "", "pkg/__init__.py": ""})
    git(root, "init", "-q")


async def edit_times(root: Path, served: bool) -> list[float]:
    """Edits that bring an error and take it away again, by turns."""
    times = []
    async with workbench(root, "edits", lsp={"enabled": served, "wait_seconds": 60}) as bench:
        for old, new in [("SIZE = 0", "SIZE = missing"), ("SIZE = missing", "SIZE = 0")] * ROUNDS:
            started = time.perf_counter()
            result = await bench.call("edit", path=f"pkg/m{MODULES - 1}.py", old=old, new=new)
            times.append(time.perf_counter() - started)
            assert ("New diagnostics" in result.text) == (served and "missing" in new), result.text
    return times


def check_time(root: Path) -> float:
    started = time.perf_counter()
    subprocess.run([TY, "check"], cwd=root, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        for name in [name for name in os.environ if name.startswith("XDG_")]:
            del os.environ[name]
        root = Path(scratch).resolve() / "project"
        lay_out(root)
        plain, served = (asyncio.run(edit_times(root, served)) for served in (False, True))
        whole = statistics.median(check_time(root) for _ in range(5))
    rows = {
        "`ty check` on the project": whole,
        "An edit, syntax check only": statistics.median(plain),
        "The first edit, which starts ty": served[0],
        "A later edit, with ty's diagnostics": statistics.median(served[1:]),
    }
    for name, seconds in rows.items():
        print(f"{name:40}{seconds * 1000:8.0f} ms{seconds / whole:8.2f}x")


if __name__ == "__main__":
    main()
