"""How long the code graph's answers take beside ripgrep's search for the same name, with a warm indexer.

usage: python -m bench.graph CHECKOUT SYMBOL...
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from index.client import IndexClient
from index.graph.protocol import GraphQuery
from index.settings import IndexSettings
from index.team.settings import TeamSettings


async def main(root, symbols):
    client = await IndexClient.start(root, IndexSettings("none"), TeamSettings(), asked=True)
    await client.complete()
    for symbol in symbols:
        start = time.perf_counter()
        subprocess.run(["rg", "-wF", "--", symbol, root], capture_output=True)
        ripgrep = time.perf_counter() - start
        for relation in ("definition", "callers", "callees", "impact"):
            start = time.perf_counter()
            await client.call("graph", GraphQuery(relation, symbol))
            taken = time.perf_counter() - start
            print(f"{symbol:24} {relation:11} {taken * 1000:6.0f} ms, {taken / ripgrep:.2f}× ripgrep", flush=True)
    await client.aclose()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as os.environ["XDG_CACHE_HOME"]:
        asyncio.run(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
