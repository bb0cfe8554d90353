"""How the index's costs grow from 10,000 generated files to 100,000, by words alone.

python -m bench.index_scaling [--files 10000 100000]
"""

import argparse
import asyncio
import os
import random
import statistics
import string
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

from bench.search_speed import peak_memory
from index.client import IndexClient
from index.settings import IndexSettings
from index.team.settings import TeamSettings

FILES_A_FOLDER = 100
SAVES = 40


def word(chance):
    return "".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 9)))


def generate(root, count):
    chance = random.Random(0)
    vocabulary = [word(chance) for _ in range(20_000)]
    paths = [root / f"package{number // FILES_A_FOLDER}" / f"module{number}.py" for number in range(count)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        words = chance.choices(vocabulary, k=8)
        path.write_text('def {}_{}({}):\n    """{} {} {}."""\n    return {}({})\n'.format(*words))
    return paths


async def measure(root, count):
    paths, chance = generate(root, count), random.Random(1)

    async def start():
        return aclosing(await IndexClient.start(root, IndexSettings(embedder="none"), TeamSettings(), asked=True))

    with peak_memory() as peak:
        started = time.perf_counter()
        async with await start() as client:
            assert await client.search("return")
            first = time.perf_counter() - started
            await client.flush()
            parsed, saves = time.perf_counter() - started, []
            for path in chance.sample(paths, SAVES):
                marker, started = word(chance) + word(chance), time.perf_counter()
                path.write_text(f"def {marker}():\n    pass\n")
                assert root / (await client.search(marker))[0].path == path
                saves.append(time.perf_counter() - started)
            await client.complete()
    started = time.perf_counter()
    async with await start() as client:
        await client.search(marker)
    return {
        "first search, s": first,
        "all parsed, s": parsed,
        "peak memory, MB": peak[0],
        "save to found, ms": 1000 * statistics.median(saves),
        "warm start, s": time.perf_counter() - started,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, nargs=2, default=(10_000, 100_000))
    counts = parser.parse_args().files
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(XDG_CACHE_HOME=scratch, XDG_STATE_HOME=scratch)
        small, large = (asyncio.run(measure(Path(scratch, str(count)).resolve(), count)) for count in counts)
    print(f"{'':20}{counts[0]:>9,}{counts[1]:>9,}{'ratio':>7}")
    for name, value in small.items():
        print(f"{name:20}{value:9.1f}{large[name]:9.1f}{large[name] / value:7.2f}")


if __name__ == "__main__":
    main()
