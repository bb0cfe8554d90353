"""The index under abuse: branch switches during searches, kill -9 at random moments, and monstrous files.

    python -m bench.index_stress [--files 10000] [--kills 200]

It fails if a search returns text that no version of its file has, or if the index ends unlike a fresh build.
"""

import argparse
import asyncio
import os
import random
import statistics
import subprocess
import tempfile
import time
from contextlib import aclosing, suppress
from pathlib import Path

import psutil

from bench.search_speed import peak_memory
from index.client import IndexClient
from index.settings import IndexSettings
from index.team.settings import TeamSettings

MONSTERS = {
    "long_line.js": "x=1;" * 12_500_000,
    "minified.js": "function a(){b()};" * 100_000,
    "nested.py": "x = " + "[\n" * 10_000 + "]\n" * 10_000,
    "nested.rs": "mod a { fn b() {\n" * 10_000 + "}}\n" * 10_000,
    "quoted.md": "> " * 10_000 + "deep\n" + "".join(f"{'  ' * depth}- item\n" for depth in range(1_000)),
    "unclosed.cpp": "a < b < (c, {\n" * 100_000,
    "blank.txt": "\n" * 1_900_000 + "end",
    "needle.py": "def find_the_needle(): ...\n",
}


def git(root, *words):
    identity = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
    subprocess.run(["git", *identity, *words], cwd=root, check=True, capture_output=True)


def source(branch, number):
    return f"def shared_{branch}_{number}():\n    return {number}"


def make_branches(root, count):
    root.mkdir()
    git(root, "init")
    for branch in ("apple", "lemon"):
        git(root, "checkout", "-b", branch)
        for number in range(count):
            (root / str(number // 100)).mkdir(exist_ok=True)
            (root / str(number // 100) / f"{number}.py").write_text(source(branch, number))
        git(root, "add", "-A")
        git(root, "commit", "-m", branch)


async def start(root):
    return aclosing(await IndexClient.start(root, IndexSettings(embedder="none"), TeamSettings(), asked=True))


async def checked_search(client, branches=("apple", "lemon"), patience=None):
    hits = await client.search("shared", patience=patience)
    assert all(hit.text in [source(branch, Path(hit.path).stem) for branch in branches] for hit in hits), hits
    return hits


async def switch_during_searches(root):
    async with await start(root) as client:
        await client.flush()
        started, waits = time.perf_counter(), []
        switching = asyncio.create_task(asyncio.to_thread(git, root, "checkout", "apple"))
        while not switching.done():
            asked = time.perf_counter()
            await checked_search(client, patience=1)
            waits.append(time.perf_counter() - asked)
        assert len(await checked_search(client, ["apple"])) == 10
        caught_up = time.perf_counter() - started
    print(
        f"switch: searchable {caught_up:.1f} s after it began; searches meanwhile took {statistics.median(waits):.2f} s"
    )


async def kill_at_random(root, kills):
    chance, victims, hashes = random.Random(0), [], {}
    async with await start(root) as client:
        for branch in ("apple", "lemon"):
            git(root, "checkout", branch)
            hashes[branch] = (await client.complete()).root_hash
        for round_number in range(kills):
            git(root, "checkout", branch := ("apple", "lemon")[round_number % 2])
            await client.status()
            await asyncio.sleep(chance.uniform(0, 0.6))
            family = psutil.Process().children(recursive=True)
            victims += family
            with suppress(psutil.NoSuchProcess):
                chance.choice([family[0], chance.choice(family)]).kill()
            if round_number % 4 == 3:
                assert len(await checked_search(client, [branch])) == 10
                assert (await client.complete()).root_hash == hashes[branch]
    _, alive = await asyncio.to_thread(psutil.wait_procs, victims, 30)
    assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    print(f"kill -9: {kills} times, and the index was always right afterwards, with no process left")


async def monsters(root):
    root.mkdir()
    for name, content in MONSTERS.items():
        (root / name).write_text(content)
    with (root / "huge.txt").open("w") as file:
        file.truncate(2 * 10**9)
    with peak_memory() as peak:
        started = time.perf_counter()
        async with await start(root) as client:
            assert (await client.search("needle"))[0].path == "needle.py"
            first, status = time.perf_counter() - started, await client.complete()
    whole = time.perf_counter() - started
    print(f"monsters: {status.files} indexed, first search in {first:.1f} s, all in {whole:.1f} s, {peak[0]:.0f} MB")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=200)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(XDG_CACHE_HOME=scratch, XDG_STATE_HOME=scratch)
        await monsters(Path(scratch, "monsters"))
        make_branches(large := Path(scratch, "large"), arguments.files)
        await switch_during_searches(large)
        make_branches(small := Path(scratch, "small"), 500)
        await kill_at_random(small, arguments.kills)


if __name__ == "__main__":
    asyncio.run(main())
