"""Child processes that cannot outlive us, and what they say as they fail."""

import asyncio
import os
import re
import signal
from asyncio.subprocess import PIPE, Process, SubprocessStreamProtocol
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from common.watchdog import Watchdog

_BUFFER_BYTES = 1 << 16
_TAIL_BYTES = 2000


@asynccontextmanager
async def tethered(argv: Sequence[str], limit: int = _BUFFER_BYTES, **options: Any) -> AsyncIterator[Process]:
    """Run a program in a session of its own, whose process group ends when the block or this process does."""
    loop = asyncio.get_running_loop()
    options = {"stdin": None, "stdout": None, "stderr": None, **options, "start_new_session": True}
    # `create_subprocess_exec` hides the transport. Until that is closed, `wait` hangs on a pipe with unread output.
    transport, protocol = await loop.subprocess_exec(lambda: SubprocessStreamProtocol(limit, loop), *argv, **options)
    process = Process(transport, protocol, loop)
    try:
        with closing(transport), group_tethered(process.pid):
            yield process
    finally:
        await process.wait()


@contextmanager
def group_tethered(leader: int) -> Iterator[None]:
    """End a process group when the block or this process does."""
    watchdog = None
    try:
        watchdog = Watchdog('kill -s KILL -- "-$1"', leader)
        yield
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
        if watchdog:
            watchdog.cancel()


class ErrorTail:
    """Drains a program's stderr, however much it writes, and keeps the end."""

    def __init__(self, stream: asyncio.StreamReader) -> None:
        self._tail = b""
        self._reading = asyncio.create_task(self._read(stream))

    async def _read(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_BUFFER_BYTES):
            self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
            await asyncio.sleep(0.005)  # a flood is held back, rather than given a core

    async def summary(self) -> str:
        """Its last lines after a colon, or nothing. Call it once the program has ended."""
        await asyncio.wait([self._reading], timeout=0.5)
        lines = [line.strip() for line in self._tail.decode(errors="replace").splitlines() if line.strip()]
        errors = [line for line in lines if re.search("error|fatal|panic", line, re.IGNORECASE)]
        return f": {' | '.join((errors or lines)[-3:])[:500]}" if lines else ""

    def close(self) -> None:
        self._reading.cancel()


class Pipes(NamedTuple):
    pid: int
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: ErrorTail


class StdioProgram(NamedTuple):
    """A program that speaks a protocol on its stdin and stdout."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]

    @asynccontextmanager
    async def running(self, limit: int = _BUFFER_BYTES) -> AsyncIterator[Pipes]:
        async with tethered(
            self.argv, limit, cwd=self.cwd, env=self.env, stdin=PIPE, stdout=PIPE, stderr=PIPE
        ) as child:
            assert child.stdin and child.stdout and child.stderr  # noqa: PT018
            with closing(ErrorTail(child.stderr)) as errors:
                yield Pipes(child.pid, child.stdin, child.stdout, errors)
