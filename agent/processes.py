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
    watchdog = None
    try:
        quiet = asyncio.subprocess.DEVNULL
        watchdog = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _WATCHDOG, str(process.pid)),
            stdin=asyncio.subprocess.PIPE,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
        )
        yield process
    finally:
        for leader in filter(None, (process, watchdog)):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader.pid, signal.SIGKILL)
        for leader in filter(None, (process, watchdog)):
            # `wait` alone would hang on a pipe that still holds unread output.
            leader._transport.close()  # type: ignore[attr-defined]
            await leader.wait()
