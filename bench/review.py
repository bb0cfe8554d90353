"""How a large review responds, beside one of a single screen: from a key to its paint, through a real PTY.

usage: python -m bench.review
"""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from tests.support.outer import LEADER, Outer

LINE = "def handler_{0}(request, limit={0}):  # returns the rows that match\n"


def measure(files: int, lines: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, WTERM_EMBEDDER="none")
        root = Path(folder, "project")
        subprocess.run(["git", "init", "-q", root], check=True)
        for number in range(files):
            (root / f"file{number:02}.py").write_text("".join(LINE.format(number * lines + n) for n in range(lines)))
        with Outer(cwd=root, columns=200, rows=50) as outer:
            outer.ready().idle(3)
            sent = outer.send(LEADER, "e")
            times = {"open": outer.until("handler_0") - sent}
            for name, keys in {"page": ["\x1b[6~", "\x1b[5~"], "end and back": ["G", "g"]}.items():
                samples = []
                for key in keys * 15:
                    outer.idle(0.15)
                    before, sent = outer.text, outer.send(key)
                    samples.append(outer.until(lambda before=before: outer.text != before) - sent)
                times[name], times[f"{name}, slowest"] = statistics.median(samples), max(samples)
            return times


if __name__ == "__main__":
    small = measure(1, 100)
    others = {"40 files, 5,000 lines": measure(40, 125), "1 file, 5,000 lines": measure(1, 5000)}
    print(f"{'':24}{'100 lines':>12}", *(f"{name:>24}" for name in others))
    for name, seconds in small.items():
        cells = (f"{times[name] * 1000:14.0f} ms {times[name] / seconds:5.1f}×" for times in others.values())
        print(f"{name:24}{seconds * 1000:9.0f} ms", *cells)
