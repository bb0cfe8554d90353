"""How long the code graph's answers take beside ripgrep's search for the same name, with a warm indexer.

usage: python bench/graph.py CHECKOUT
"""

import asyncio
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from index.client import IndexClient
from index.common.errors import WtermError
from index.graph.protocol import GraphQuery
from index.settings import IndexSettings
from index.team.settings import TeamSettings

SYMBOLS = 20


def ripgrep(root, *words):
    return subprocess.run(["rg", *words, root], capture_output=True, text=True, errors="replace").stdout


async def main(root):
    # Definitions are sampled, not names, so that common names such as `new` come up as often as they occur.
    definitions = sorted(re.findall(r"\w+$", ripgrep(root, "-oI", r"\b(fn|def|func|function) \w+"), re.MULTILINE))
    client = await IndexClient.start(root, IndexSettings("none"), TeamSettings(), asked=True)
    await client.complete()
    times = {name: [] for name in ("ripgrep", "definition", "callers", "callees", "impact")}
    for name in random.Random(0).sample(definitions, SYMBOLS):
        for relation, taken in times.items():
            start = time.perf_counter()
            with suppress(WtermError):  # a name from a comment
                ripgrep(root, "-w", name) if relation == "ripgrep" else await client.call(
                    "graph", GraphQuery(relation, name)
                )
            taken.append(time.perf_counter() - start)
    await client.aclose()
    for relation, taken in times.items():
        median = statistics.median(taken)
        ratio = median / statistics.median(times["ripgrep"])
        print(f"{relation:11} median {median * 1000:6.0f} ms ({ratio:.2f}× ripgrep), worst {max(taken) * 1000:6.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as os.environ["XDG_CACHE_HOME"]:
        asyncio.run(main(Path(sys.argv[1]).resolve()))
