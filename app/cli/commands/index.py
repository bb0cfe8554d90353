"""`wterm index`."""

import argparse
import asyncio
import json

from app.cli.index_progress import add_root_option, indexer, progress_bar, warn
from common.text import visible
from index.messages import Status

_JSON_FIELDS = ("files", "fragments", "vectors", "embedded", "embedder", "root_hash", "note")


def configure(parser: argparse.ArgumentParser) -> None:
    add_root_option(parser)
    parser.add_argument("--json", action="store_true", help=f"print one object: {', '.join(_JSON_FIELDS)}")
    parser.epilog = (
        "wterm keeps the index current by itself while it runs. This does the same now, and waits for the vectors.\n"
        "WTERM_EMBEDDER chooses the model: none, a hub name, a folder, or litellm:NAME."
    )


def run(arguments: argparse.Namespace) -> int:
    return asyncio.run(_index(arguments))


async def _index(arguments: argparse.Namespace) -> int:
    async with indexer(arguments.root, asked=True) as client, progress_bar(client):
        status = await client.complete()
    warn(status.note)
    print(json.dumps({name: getattr(status, name) for name in _JSON_FIELDS}) if arguments.json else _report(status))
    # The default model is a bonus. One that was asked for by name, or that stopped halfway, is a failure.
    wanted_vectors = status.embedder or client.embedder not in ("auto", "none")
    return int(bool(wanted_vectors) and (not status.embedder or status.vectors < status.fragments))


def _report(status: Status) -> str:
    vectors = f"{status.vectors:,} by {status.embedder} ({status.embedded:,} embedded now)"
    return (
        f"files      {status.files:,}\n"
        f"fragments  {status.fragments:,}\n"
        f"vectors    {visible(vectors) if status.embedder else 'none: search goes by words alone'}\n"
        f"root hash  {status.root_hash}"
    )
