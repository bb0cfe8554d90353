"""Runs `wterm ast` for the view: a parser in the UI's own process would stall the keyboard."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from agent.protocol.changes import ChangeSet
from app.own_command import own_command
from common.errors import WtermError
from common.left_out import OPENING
from common.processes import tethered
from index.structural.protocol import StructuralHit

MAX_MATCHES = 1_000
_MAX_LINE_BYTES = 2**20


@asynccontextmanager
async def _ast(root: Path, pattern: str, language: str, *options: str) -> AsyncIterator[asyncio.subprocess.Process]:
    words = ["ast", "--json", f"--root={root}", *([f"--language={language}"] if language else []), *options]
    if "\0" in "".join([*words, pattern]):
        raise WtermError("A pattern cannot hold a NUL character.")
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    argv = own_command(*words, "--", pattern)
    async with tethered(argv, stdin=nothing, stdout=pipe, stderr=pipe, limit=_MAX_LINE_BYTES) as process:
        yield process


def _failure(errors: bytes) -> WtermError:
    return WtermError(errors.decode(errors="replace").strip().removeprefix("wterm: ") or "The search stopped.")


async def find(root: Path, pattern: str, language: str) -> tuple[list[StructuralHit], str]:
    """The matches, and a line that counts them."""
    found: list[StructuralHit] = []
    async with _ast(root, pattern, language) as process:
        assert process.stdout
        async for line in process.stdout:
            if len(found) == MAX_MATCHES:
                return found, f"The first {MAX_MATCHES:,} matches. A rewrite takes them all."
            found.append(msgspec.json.decode(line, type=StructuralHit))
        _, errors = await process.communicate()
    if process.returncode:
        raise _failure(errors)
    return found, errors.decode(errors="replace").strip()


async def stage(root: Path, pattern: str, language: str, replacement: str) -> tuple[ChangeSet, str]:
    """The rewrite, and a line on the files that it left out, if any."""
    async with _ast(root, pattern, language, f"--rewrite={replacement}") as process:
        output, errors = await process.communicate()
    if process.returncode:
        raise _failure(errors)
    left_out = "".join(line for line in errors.decode(errors="replace").split("\n") if line.startswith(OPENING))
    return await asyncio.to_thread(msgspec.json.decode, output, type=ChangeSet), left_out
