"""Time to a first search, memory and warm queries on a checkout, beside semble in the same run.

    python -m bench.search_speed CHECKOUT MODEL_FOLDER PYTHON_WITH_SEMBLE

MODEL_FOLDER holds a model2vec model, which both use. semble needs an environment of its own, with `tokenizers<1`.
Queries are the checkout's latest commit subjects, and for one in five a name that it defines. Each is asked once.
"""

import argparse
import asyncio
import json
import os
import re
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import aclosing, contextmanager, suppress
from pathlib import Path

import psutil

from index.client import IndexClient
from index.settings import IndexSettings
from index.team.settings import TeamSettings

PEER = """
import json, sys, time
from semble import SembleIndex
index = SembleIndex.from_path(sys.argv[1], model_path=sys.argv[2])
for query in json.loads(sys.argv[3]):
    started = time.perf_counter()
    index.search(query)
    print(time.perf_counter() - started, flush=True)
"""


def make_queries(checkout, count=50):
    def git(*words):
        return subprocess.run(["git", "-C", checkout, *words], capture_output=True, text=True).stdout.splitlines()

    subjects = [re.sub(r"\s*\(#\d+\)", "", line) for line in git("log", "--format=%s", f"-{count * 4 // 5}")]
    names = sorted({line.split()[1] for line in git("grep", "-hoE", r"(class|struct) [A-Z][a-z]+[A-Z]\w+")})
    return ["where does it start", *subjects, *names[:: len(names) * 5 // count + 1]]


@contextmanager
def peak_memory():
    """Megabytes that this process's children hold together, at most. Shared pages count in full for each."""
    peak, done = [0.0], threading.Event()

    def sample():
        while not done.wait(0.25):
            with suppress(psutil.Error):
                held = sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))
                peak[0] = max(peak[0], held / 1e6)

    threading.Thread(target=sample, daemon=True).start()
    yield peak
    done.set()


def measure_peer(python, checkout, model, queries):
    with peak_memory() as peak:
        started = time.perf_counter()
        argv = [python, "-c", PEER, checkout, model, json.dumps(queries)]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as peer:
            peer.stdout.readline()
            first = time.perf_counter() - started
            warm = [float(line) for line in peer.stdout]
    return figures(first, first, peak[0], warm)


async def measure_ours(checkout, model, queries):
    with peak_memory() as peak:
        started = time.perf_counter()
        settings = IndexSettings(embedder=str(model))
        async with aclosing(await IndexClient.start(checkout, settings, TeamSettings(), asked=True)) as client:
            assert await client.search(queries[0])
            first = time.perf_counter() - started
            status = await client.complete()
            whole, warm = time.perf_counter() - started, []
            for query in queries[1:]:
                started = time.perf_counter()
                await client.search(query)
                warm.append(time.perf_counter() - started)
    print(f"{status.files:,} files, {status.fragments:,} fragments, {status.vectors:,} vectors")
    return figures(first, whole, peak[0], warm)


def figures(first, whole, megabytes, warm):
    return {
        "first search, s": first,
        "parsed and embedded, s": whole,
        "peak memory, MB": megabytes,
        "warm query, median ms": 1000 * statistics.median(warm),
        "warm query, mean ms": 1000 * statistics.mean(warm),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("python")
    arguments = parser.parse_args()
    queries = make_queries(arguments.checkout)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HOME=scratch, XDG_CACHE_HOME=scratch, XDG_STATE_HOME=scratch, HF_HUB_OFFLINE="1")
        theirs = measure_peer(arguments.python, arguments.checkout, arguments.model, queries)
        ours = asyncio.run(measure_ours(arguments.checkout, arguments.model, queries))
    print(f"{'':24}{'wterm':>9}{'semble':>9}{'ratio':>7}")
    for name, value in ours.items():
        print(f"{name:24}{value:9.1f}{theirs[name]:9.1f}{value / theirs[name]:7.2f}")


if __name__ == "__main__":
    main()
