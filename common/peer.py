"""A program with which we exchange framed JSON: a language server or a debug adapter."""

import asyncio
import itertools
import json
import logging
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from common.errors import WtermError
from common.framing import FramingError, Unframer, frame
from common.processes import tethered
from common.toolchain import ErrorTail

Message = dict[str, Any]


class PeerGone(WtermError):
    pass


class Child(NamedTuple):
    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]


class Peer:
    """A child, started when this is made, or a local port. A subclass speaks the protocol, in `receive`."""

    def __init__(self, name: str, address: Child | int) -> None:
        self.name = name
        self.pid: int | None = None
        self.gone = ""  # once it has ended: why
        self._numbers = itertools.count(1)
        self._replies: dict[object, asyncio.Future[Message | None]] = {}
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._run(address))

    @abstractmethod
    def receive(self, message: Message) -> None: ...

    def send(self, message: Message) -> None:
        if not self.gone:
            self._outbox.put_nowait(frame(json.dumps(message).encode()))

    def next_number(self) -> int:
        return next(self._numbers)

    async def exchange(self, number: int, message: Message) -> Message:
        """Send a request, and wait until `receive` passes its reply to `deliver`."""
        self._check()
        self._replies[number] = asyncio.get_running_loop().create_future()
        self.send(message)
        try:
            if (reply := await self._replies[number]) is None:
                raise PeerGone(self.gone)
            return reply
        finally:
            del self._replies[number]

    def deliver(self, number: object, reply: Message | None) -> None:
        if (waiting := self._replies.get(number)) and not waiting.done():
            waiting.set_result(reply)

    def wake(self) -> None:
        """Let whoever waits in `next_change` look again."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def next_change(self) -> None:
        self._check()
        await self._changed.wait()

    async def kill(self, why: str = "") -> None:
        """End it with its process group."""
        if not self.gone:
            self._end(why or f"{self.name} was stopped")
            self._task.cancel()
        await asyncio.wait([self._task])

    def _check(self) -> None:
        if self.gone:
            raise PeerGone(self.gone)

    def _end(self, why: str) -> None:
        self.gone = self.gone or why
        for number in self._replies:
            self.deliver(number, None)
        self.wake()

    async def _run(self, address: Child | int) -> None:
        try:
            await (self._spawn(address) if isinstance(address, Child) else self._connect(address))
        except FramingError as error:
            self._end(f"{self.name} was stopped: {error}")
        except (OSError, ValueError) as error:
            self._end(f"{self.name} could not be reached: {error}")

    async def _spawn(self, child: Child) -> None:
        pipe = asyncio.subprocess.PIPE
        async with tethered(child.argv, cwd=child.cwd, env=child.env, stdin=pipe, stdout=pipe, stderr=pipe) as process:
            assert process.stdin and process.stdout and process.stderr  # noqa: PT018
            self.pid = process.pid
            with closing(ErrorTail(process.stderr)) as errors:
                await self._converse(process.stdout, process.stdin)
                self._end(f"{self.name} exited{await errors.last_words()}")

    async def _connect(self, port: int) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            await self._converse(reader, writer)
            self._end(f"{self.name} closed the connection")

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        unframer, writing = Unframer(), asyncio.create_task(self._write(writer))
        try:
            while chunk := await reader.read(1 << 16):
                for body in unframer.feed(chunk):
                    self._take(body)
                await asyncio.sleep(0)  # a full buffer would never yield
        finally:
            writing.cancel()

    async def _write(self, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while True:
                writer.write(await self._outbox.get())
                await writer.drain()

    def _take(self, body: bytes) -> None:
        try:
            self.receive(json.loads(body.decode(errors="replace")))
        except Exception:  # one malformed message must not end the connection
            logging.getLogger(__name__).debug("%s sent %.200r", self.name, body, exc_info=True)
