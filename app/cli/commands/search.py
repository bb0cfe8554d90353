"""`wterm search`."""

import argparse
import asyncio
import json
import os
import signal
import sys

import msgspec

from app.cli.index_progress import add_root_option, indexer, progress_bar, warn
from common.text import visible
from index.client import IndexClient
from index.messages import MAX_RESULTS, Hit


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", metavar="QUERY", help="what the code does, or a symbol's name")
    add_root_option(parser)
    parser.add_argument("-k", type=int, default=10, metavar="N", help="how many results (default: 10)")
    parser.add_argument(
        "--path", action="append", default=[], metavar="TEXT", help="only files whose path contains this; repeatable"
    )
    parser.add_argument(
        "--json", action="store_true", help="print a list of path, start_line, end_line, score, text, symbol"
    )
    parser.add_argument("--stdin", action="store_true", help="read one query a line, and print one JSON list a line")
    parser.epilog = (
        'examples:\n  wterm search "where are retries scheduled"\n  wterm search RetryPolicy -k 3 --path src/'
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.stdin == bool("".join(arguments.query).strip()):
        arguments.usage_error("give a query, or --stdin, but not both")
    if not 1 <= arguments.k <= MAX_RESULTS:
        arguments.usage_error(f"-k must be from 1 to {MAX_RESULTS}")
    asyncio.run(_search(arguments))
    return 0


async def _search(arguments: argparse.Namespace) -> None:
    async with indexer(arguments.root) as client:
        await (_answer_lines if arguments.stdin else _answer_one)(client, arguments)
        status = await client.status()
    warn(status.note)
    if status.phase == "parsing":
        warn("These results are from a first, rough index. `wterm index` finishes it.")


async def _answer_one(client: IndexClient, arguments: argparse.Namespace) -> None:
    query = os.fsencode(" ".join(arguments.query)).decode(errors="replace")
    async with progress_bar(client):
        hits = await client.search(query, arguments.k, arguments.path)
    if arguments.json:
        print(_as_json(hits))
    elif hits:
        print("\n\n".join(map(_as_text, hits)))
    else:
        warn("No matches.")
    warn(await client.left_out(arguments.path))


async def _answer_lines(client: IndexClient, arguments: argparse.Namespace) -> None:
    async with progress_bar(client):
        await client.flush()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's own would wait for the next line
    for line in sys.stdin.buffer:
        query = line.decode("utf-8-sig", errors="replace").strip()
        print(_as_json(await client.search(query, arguments.k, arguments.path)), flush=True)


def _as_json(hits: list[Hit]) -> str:
    return json.dumps(msgspec.to_builtins(hits))


def _as_text(hit: Hit) -> str:
    is_styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    bold, dim, plain = ("\x1b[1m", "\x1b[2m", "\x1b[0m") if is_styled else ("", "", "")
    heading = f"{bold}{visible(hit.path)}:{hit.start_line}-{hit.end_line}{plain}  {visible(hit.symbol)}".rstrip()
    width = len(str(hit.end_line))
    numbered = enumerate(visible(hit.text).split("\n"), hit.start_line)
    return "\n".join([heading, *(f"{dim}{number:>{width}}{plain}  {line}".rstrip() for number, line in numbered)])
