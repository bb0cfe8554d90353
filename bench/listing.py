"""What grep, glob and the index's scan cost in a checkout, beside ripgrep alone. Each is the best of five.

usage: python -m bench.listing CHECKOUT [WORD]
"""

import asyncio
import subprocess
import sys
import time
from pathlib import Path

from common.programs import find_ripgrep
from index.tree.scan import index_listing, scan
from tests.support.clients import workbench


async def timed(work):
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


async def measure(root, word):
    def ripgrep(*words):
        argv = [find_ripgrep(), "--hidden", "--glob=!.git", *words, root]
        return timed(asyncio.to_thread(subprocess.run, argv, capture_output=True))

    times = {"rg": await ripgrep("-n", "--", word), "rg --files": await ripgrep("--files")}
    for tool, pattern in (("grep", word), ("glob", f"*{word}*.py")):
        async with workbench(root) as bench:
            await bench.call("read_files", files=[])  # which loads the tools
            for turn in ("first", "again"):
                times[f"{tool}, {turn}"] = await timed(bench.call(tool, pattern=pattern))
    times["the index's scan"] = await timed(asyncio.to_thread(lambda: scan(index_listing(root), [""], 10**7)))
    return times


async def main(root, word="no_such_word"):
    runs = [await measure(Path(root).resolve(), word) for _ in range(5)]
    best = {name: min(run[name] for run in runs) for name in runs[0]}
    for name, seconds in best.items():
        peer = "rg" if name == "rg" or name.startswith("grep") else "rg --files"
        print(f"{name:18}{seconds * 1000:6.0f} ms, {seconds / best[peer]:.2f}× {peer}")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
