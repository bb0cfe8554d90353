"""What a team's server saves, with real indexers and a real server.

usage: python -m bench.team reuse CHECKOUT [--embedder NAME] [--data DIR_OR_URL]
       python -m bench.team traffic [--files N] [--data DIR_OR_URL]

`reuse` indexes a copy of the checkout from cold, and then, as another member, a copy in which 8% of the files differ.
`traffic` counts the bytes on the wire, headers included, for a one-file change.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from index.client import IndexClient
from index.settings import IndexSettings
from index.team.settings import TeamSettings
from index.tree.scan import index_listing, read, scan
from tests.index.indexes import build_static_model
from tests.index.team.teams import KEY, Relay, server_process
from tests.support.basics import WTERM, write_files


@asynccontextmanager
async def member(name, root, embedder, url, data):
    """An indexer with a cache of its own, as on another machine. Gives it, and the time at which it was started."""
    argv = [WTERM, "team", "token", "--data", data, "--team", root.parent.name, name]
    token = subprocess.run(argv, capture_output=True, text=True, check=True).stdout.split()[-1]
    os.environ["XDG_CACHE_HOME"] = str(root.parent / f"cache-{name}")
    start = time.perf_counter()
    client = await IndexClient.start(root, IndexSettings(embedder), TeamSettings(url, token, KEY), asked=True)
    try:
        yield client, start
    finally:
        await client.aclose()


async def completed(client):
    status = await client.complete()
    if status.note or not status.vectors:
        sys.exit(status.note or "There are no vectors.")
    return status


async def reuse(arguments, folder, url):
    source = arguments.checkout.resolve()
    paths = sorted(scan(index_listing(source), [""], 500_000).stamps)
    files = {path: content.source for path in paths if (content := read(source, path))}
    # Evenly over the sizes, since one large file could otherwise be a quarter of the text. Every line differs.
    by_size = sorted(files, key=lambda path: len(files[path]))
    changed = [by_size[int((number + 0.5) / 0.08)] for number in range(int(0.08 * len(files)))]
    share = sum(len(files[path]) for path in changed) / sum(map(len, files.values()))
    print(f"{len(changed):,} files differ, with {share:.1%} of the bytes")
    write_files(folder / "first", files)
    write_files(folder / "second", files | {path: files[path].replace(b"\n", b" \n") for path in changed})

    async with member("first", folder / "first", arguments.embedder, url, arguments.data) as (client, start):
        async for status in client.statuses():
            if status.note or 0 < status.vectors == status.fragments:
                break
        await client.search("parse the request")
        cold = time.perf_counter() - start
        first = await completed(client)
    async with member("second", folder / "second", arguments.embedder, url, arguments.data) as (client, start):
        async for status in client.statuses():
            if status.note or status.vectors > 0.7 * status.fragments > 0:  # from there on, search uses them
                break
        await client.search("parse the request")
        warm = time.perf_counter() - start
        second = await completed(client)
        whole = time.perf_counter() - start
    print(f"{first.files:,} files, {first.fragments:,} fragments, {first.embedder}")
    print(f"embedded: first {first.embedded:,}, second {second.embedded:,} ({second.embedded / first.embedded:.1%})")
    print(f"first query with vectors: cold {cold:.1f} s, second {warm:.2f} s (1/{cold / warm:.0f})")
    print(f"the second client's index was whole and synced after {whole:.1f} s")


async def traffic(arguments, folder, url):
    root, model = folder / "project", build_static_model(folder / "model", dimensions=384)
    write_files(root, {f"d{n % 50}/f{n}.py": f"def dog_{n}():\n    return 'car'\n" for n in range(arguments.files)})
    with Relay(url) as relay:
        async with member("first", root, str(model), relay.url, arguments.data) as (client, start):
            await completed(client)
            print(f"first sync: {len(relay.passed):,} bytes, done {time.perf_counter() - start:.1f} s after the start")
            relay.passed.clear()
            write_files(root, {"d0/f0.py": "def dog():\n    return 'sky'\n"})
            await completed(client)
            print(f"one file of {arguments.files:,} changed: {len(relay.passed):,} bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["reuse", "traffic"])
    parser.add_argument("checkout", nargs="?", type=Path, default=Path())
    parser.add_argument("--embedder", default="Xenova/all-MiniLM-L6-v2")
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--data")
    arguments = parser.parse_args()
    os.environ.setdefault(
        "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface"))
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        arguments.data = arguments.data or f"{scratch}/server"
        with server_process(arguments.data) as (_, url):
            measure = reuse if arguments.measure == "reuse" else traffic
            asyncio.run(measure(arguments, Path(scratch).resolve(), url))


if __name__ == "__main__":
    main()
