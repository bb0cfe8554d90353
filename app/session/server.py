"""The window's socket: it takes clients, and requests from other processes."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import msgspec

from app.session.channel import Channel, Message, encode
from app.session.processes import WINDOW_VERSION
from common.errors import WtermError


class Server:
    def __init__(
        self, on_client: Callable[[Channel, Message], None], on_request: Callable[[str, Message], Awaitable[object]]
    ) -> None:
        """`on_client` takes the channel over. `on_request` gets an action and its arguments."""
        self._on_client, self._on_request = on_client, on_request
        self._loop = asyncio.get_running_loop()
        self._listener: socket.socket | None = None
        self._requests: set[asyncio.Task[None]] = set()

    def listen(self, listener: socket.socket) -> None:
        self._listener = listener
        self._loop.add_reader(listener, self._accept, listener)

    def take(self, channel: Channel, greeting: Message) -> None:
        """A connection, and its first message."""
        if greeting.get("do") == "attach":
            self._on_client(channel, greeting)
            return
        for fd in greeting.get("fds", ()):
            os.close(fd)
        self._requests.add(task := asyncio.create_task(self._answer(channel, greeting)))
        task.add_done_callback(self._requests.discard)
        task.add_done_callback(lambda _: self._drop(channel))
        self._loop.add_reader(channel, task.cancel)  # the caller sends no more, so it has gone

    async def aclose(self) -> None:
        """A request may be waiting for the very exit that ends the session, so there is a moment to answer."""
        if self._listener:
            self._loop.remove_reader(self._listener)
            self._listener.close()
        if self._requests:
            await asyncio.wait(self._requests, timeout=1)

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            channel = Channel(listener.accept()[0])
            self._loop.add_reader(channel, self._greet, channel)

    def _greet(self, channel: Channel) -> None:
        try:
            greeting = channel.arrived(most=1)
        except OSError:
            self._drop(channel)
            return
        if greeting:
            self._loop.remove_reader(channel)
            self.take(channel, greeting[0])

    def _drop(self, channel: Channel) -> None:
        self._loop.remove_reader(channel)
        channel.close()

    async def _answer(self, channel: Channel, request: Message) -> None:
        with suppress(OSError):
            channel.send({})
            try:
                if request.get("version") != WINDOW_VERSION:
                    raise WtermError("The session runs another version of wterm. `wterm attach` offers to restart it.")
                answer = {"value": await self._on_request(str(request.get("do")), request.get("arguments", {}))}
            except (WtermError, msgspec.ValidationError) as error:
                answer = {"error": str(error)}
            channel.socket.setblocking(False)
            await self._loop.sock_sendall(channel.socket, encode(answer))
