"""Requests, responses and notifications in JSON, in both directions, with a child process or over a socket.

Protocols differ only in their `Framing` and their `Dialect`. The window loads this, so it imports nothing heavy.
"""

import asyncio
import itertools
import json
import logging
from contextlib import closing, suppress
from typing import Any, NamedTuple, Protocol

import msgspec

from common.errors import WtermError
from common.framing import Framing, FramingError
from common.processes import StdioProgram

METHOD_NOT_FOUND, INTERNAL_ERROR, REQUEST_FAILED = -32601, -32603, -32000

Json = dict[str, Any]
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Endpoint = StdioProgram | int | Streams  # a program to start, a local port, or a socket that is already open


class Disconnected(WtermError):
    pass


class RpcError(WtermError):
    """The answer to a request that failed."""

    def __init__(self, message: str, code: int = REQUEST_FAILED) -> None:
        super().__init__(message)
        self.code = code


class RpcRequest(NamedTuple):
    id: int | str | None  # a notification has none
    method: str
    params: Any


class RpcResponse(NamedTuple):
    id: int | str
    outcome: Any  # the result, or an RpcError


class Dialect(Protocol):
    """The shape of the messages."""

    cancel_method: str  # the notification that withdraws a request, if there is one

    def encode_request(self, request: RpcRequest) -> Json: ...

    def encode_response(self, request: RpcRequest, outcome: Any, number: int) -> Json:
        """`number` is a new one of ours, for a protocol that numbers its responses too."""

    def decode(self, message: Json) -> RpcRequest | RpcResponse: ...


class JsonRpc:
    """JSON-RPC 2.0, with the cancellation of the Language Server Protocol."""

    cancel_method = "$/cancelRequest"

    def encode_request(self, request: RpcRequest) -> Json:
        return {"jsonrpc": "2.0"} | {key: value for key, value in request._asdict().items() if value is not None}

    def encode_response(self, request: RpcRequest, outcome: Any, number: int) -> Json:
        if isinstance(outcome, RpcError):
            return {"jsonrpc": "2.0", "id": request.id, "error": {"code": outcome.code, "message": str(outcome)}}
        return {"jsonrpc": "2.0", "id": request.id, "result": outcome}

    def decode(self, message: Json) -> RpcRequest | RpcResponse:
        if method := message.get("method"):
            return RpcRequest(message.get("id"), method, message.get("params"))
        if error := message.get("error"):
            return RpcResponse(message["id"], RpcError(str(error.get("message")), error.get("code")))
        return RpcResponse(message["id"], message.get("result"))


class RpcConnection:
    """It opens when it is made. A subclass takes what comes unasked, in `on_request` and `on_notification`."""

    def __init__(self, name: str, endpoint: Endpoint, framing: Framing, dialect: Dialect) -> None:
        self.name = name
        self.pid: int | None = None
        self.close_reason = ""  # empty while it is open
        self._framing, self._dialect = framing, dialect
        self._numbers = itertools.count(1)
        self._pending: dict[object, asyncio.Future[Any]] = {}  # our requests
        self._handlers: dict[object, asyncio.Task[None]] = {}  # theirs
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._run(endpoint))
        if not isinstance(endpoint, StdioProgram | int):  # the task may be cancelled before it starts
            self._task.add_done_callback(lambda _: endpoint[1].close())

    async def on_request(self, method: str, params: Any) -> Any:
        """The result. Each request has a task of its own, and a WtermError is its answer."""
        raise RpcError(f"{method} is not supported", METHOD_NOT_FOUND)

    def on_notification(self, method: str, params: Any) -> None:
        pass

    async def request(self, method: str, params: object = None) -> Any:
        """Raises RpcError or Disconnected. The caller bounds the time."""
        self._check_open()
        number = next(self._numbers)
        self._send(self._dialect.encode_request(RpcRequest(number, method, params)))
        self._pending[number] = asyncio.get_running_loop().create_future()
        try:
            outcome = await self._pending[number]
        except asyncio.CancelledError:
            if self._dialect.cancel_method:
                self.notify(self._dialect.cancel_method, {"id": number})
            raise
        finally:
            del self._pending[number]
        if isinstance(outcome, WtermError):
            raise outcome
        return outcome

    def notify(self, method: str, params: object = None) -> None:
        self._send(self._dialect.encode_request(RpcRequest(None, method, params)))

    def wake(self) -> None:
        """Let whoever waits in `next_change` look again."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def next_change(self) -> None:
        self._check_open()
        await self._changed.wait()

    async def wait_closed(self) -> None:
        await asyncio.wait([self._task])

    async def disconnect(self, reason: str = "") -> None:
        """A child is killed, with its process group."""
        if not self.close_reason:
            self._close(reason or f"{self.name} was stopped")
            self._task.cancel()
        await self.wait_closed()

    def _check_open(self) -> None:
        if self.close_reason:
            raise Disconnected(self.close_reason)

    def _close(self, reason: str) -> None:
        self.close_reason = self.close_reason or reason
        for number in self._pending:
            self._settle(number, Disconnected(self.close_reason))
        for handler in self._handlers.values():
            handler.cancel()
        self.wake()

    def _settle(self, number: object, outcome: Any) -> None:
        if (waiting := self._pending.get(number)) and not waiting.done():
            waiting.set_result(outcome)

    def _send(self, message: Json) -> None:
        if not self.close_reason:
            # Python's own JSON can carry the names of files that are not UTF-8.
            self._outbox.put_nowait(self._framing.frame(json.dumps(message, default=msgspec.to_builtins).encode()))

    async def _run(self, endpoint: Endpoint) -> None:
        try:
            if isinstance(endpoint, StdioProgram):
                async with endpoint.running() as pipes:
                    self.pid = pipes.pid
                    await self._pump(pipes.stdout, pipes.stdin)
                    self._close(f"{self.name} exited{await pipes.stderr.summary()}")
            else:
                streams = (
                    await asyncio.open_connection("127.0.0.1", endpoint) if isinstance(endpoint, int) else endpoint
                )
                with closing(streams[1]):
                    await self._pump(*streams)
        except FramingError as error:
            self._close(f"{self.name} was stopped: {error}")
        except (OSError, ValueError) as error:
            self._close(f"{self.name} could not be reached: {error}")
        finally:
            self._close(f"{self.name} closed the connection")

    async def _pump(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writing = asyncio.create_task(self._write(writer))
        try:
            while chunk := await reader.read(1 << 16):
                for body in self._framing.feed(chunk):
                    try:
                        self._dispatch(self._dialect.decode(json.loads(body.decode(errors="replace"))))
                    except Exception:  # one malformed message must not end the connection
                        logging.getLogger(__name__).debug("%s sent %.200r", self.name, body, exc_info=True)
                await asyncio.sleep(0)  # a full buffer would never yield
        finally:
            writing.cancel()

    async def _write(self, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):  # the reader tells of the end
            while True:
                writer.write(await self._outbox.get())
                await writer.drain()

    def _dispatch(self, message: RpcRequest | RpcResponse) -> None:
        if isinstance(message, RpcResponse):
            self._settle(message.id, message.outcome)
        elif message.id is not None:
            self._handlers[message.id] = handler = asyncio.create_task(self._respond(message))
            handler.add_done_callback(lambda _: self._handlers.pop(message.id, None))
        elif message.method != self._dialect.cancel_method:
            self.on_notification(message.method, message.params)
        elif message.params["id"] in self._handlers:
            self._handlers[message.params["id"]].cancel()

    async def _respond(self, request: RpcRequest) -> None:
        try:
            outcome = await self.on_request(request.method, request.params)
        except (WtermError, msgspec.ValidationError) as error:
            outcome = error if isinstance(error, RpcError) else RpcError(str(error))
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", request.method)
            outcome = RpcError(f"`{request.method}` failed: {error!r}", INTERNAL_ERROR)
        self._send(self._dialect.encode_response(request, outcome, next(self._numbers)))
