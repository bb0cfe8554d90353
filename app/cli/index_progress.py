"""What `wterm index` and `wterm search` share: choosing the project, and showing the indexer's progress."""

import argparse
import asyncio
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path

from app.settings import load_settings
from common.errors import WtermError
from common.project import project_root
from common.text import visible
from index.client import IndexClient
from index.messages import Status
from index.tree.projects import why_not_indexed

_BAR_CELLS = 24
_QUIET_SECONDS = 0.5


def add_root_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--root", type=Path, metavar="DIR", help="exactly this folder (default: the git work tree)")


@asynccontextmanager
async def indexer(named_root: Path | None, asked: bool = False) -> AsyncIterator[IndexClient]:
    """The indexer of the folder that was named, or else of the project around the working directory."""
    root = named_root.resolve() if named_root else project_root(Path.cwd())
    is_wanted = named_root or (asked and not Path.home().resolve().is_relative_to(root))
    if not is_wanted and (reason := why_not_indexed(root)):
        raise WtermError(f"{reason}. To index it all the same, name it with --root.")
    settings = load_settings(root)
    async with aclosing(await IndexClient.start(root, settings.index, settings.team, asked=True)) as client:
        yield client


@asynccontextmanager
async def progress_bar(client: IndexClient) -> AsyncIterator[None]:
    """A line on stderr, if that is a terminal and the block takes more than a moment."""

    async def draw() -> None:
        await asyncio.sleep(_QUIET_SECONDS)
        try:
            with suppress(WtermError):
                async for status in client.statuses():
                    line = progress_line(status)[: shutil.get_terminal_size().columns - 1]
                    print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        finally:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    if not sys.stderr.isatty():
        yield
        return
    drawing = asyncio.create_task(draw())
    try:
        yield
    finally:
        drawing.cancel()
        await asyncio.wait([drawing])


def progress_line(status: Status) -> str:
    if status.note or not status.total:
        return visible(status.note) or status.summary
    filled = _BAR_CELLS * status.done // status.total
    unit = "fragments" if status.phase == "embedding" else "files"
    return f"{status.phase} {'━' * filled}{'╌' * (_BAR_CELLS - filled)} {status.done:,} of {status.total:,} {unit}"


def warn(text: str) -> None:
    if text:
        print(f"wterm: {visible(text)}", file=sys.stderr)
