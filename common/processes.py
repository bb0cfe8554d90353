"""Child processes that cannot outlive us."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

# Its input ends only when we do, even by kill -9. Unlike a parent-death signal, this works on macOS too.
_WATCHDOG = 'read _; kill -s KILL -- "-$0"'


@asynccontextmanager
async def tethered(argv: Sequence[str], **options: Any) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run a program in a session of its own, whose process group ends when the block or this process does."""
    process = await asyncio.create_subprocess_exec(*argv, start_new_session=True, **options)
    try:
        async with group_tethered(process.pid):
            yield process
    finally:
        _kill_group(process.pid)
        process._transport.close()  # type: ignore[attr-defined]  # or `wait` hangs on a pipe with unread output
        await process.wait()


@asynccontextmanager
async def group_tethered(leader: int) -> AsyncIterator[None]:
    """End a process group when the block or this process does."""
    quiet = asyncio.subprocess.DEVNULL
    watchdog = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _WATCHDOG, str(leader)),
        stdin=asyncio.subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )
    try:
        yield
    finally:
        _kill_group(leader)
        _kill_group(watchdog.pid)
        await watchdog.wait()


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
