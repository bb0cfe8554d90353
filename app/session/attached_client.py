"""The client that is attached to a window, and the terminal that it has lent."""

import asyncio
import os
from collections.abc import Callable, Collection
from contextlib import suppress

from app.session import tty
from app.session.channel import Channel, Message
from app.session.client import Goodbye
from app.session.processes import WINDOW_VERSION
from common.text import visible


def why_refused(channel: Channel, greeting: Message, session_pids: Collection[int]) -> str:
    if greeting.get("version") != WINDOW_VERSION or len(greeting.get("fds", ())) != 1:
        return "The session runs another version of wterm. `wterm attach` offers to restart it."
    if not session_pids:  # it is new, so there is no need to spend the time
        return ""
    import psutil

    if channel.peer_pid and not psutil.pid_exists(channel.peer_pid):
        return "The client has given up waiting."
    # It would show itself inside itself, and a command of the agent's could answer the agent's requests.
    with suppress(psutil.Error):
        process: psutil.Process | None = psutil.Process(channel.peer_pid)
        while process and process.pid > 1:
            if process.pid in session_pids:
                return "A session cannot be attached from inside itself."
            process = psutil.Process(parent) if (parent := process.ppid()) else None
    return ""


class AttachedClient:
    def __init__(self, channel: Channel, greeting: Message) -> None:
        self.fd: int = greeting["fds"][0]
        self.early = os.fsencode(greeting["early"])
        self.environment: dict[str, str] = greeting["env"]
        self._channel, self._modes = channel, greeting["modes"]
        self._loop = asyncio.get_running_loop()
        self._kitty_keys = self._vanished = self._closed = False

    @property
    def place(self) -> str:
        """Where its user is, in words."""
        if host := self.environment.get("SSH_CONNECTION", "").partition(" ")[0]:
            return f"an ssh connection from {visible(host)}"
        with suppress(OSError):
            return f"the terminal {os.ttyname(self.fd)}"
        return "another terminal"

    def listen(self, on_resize: Callable[[], None], on_leave: Callable[[int], None]) -> None:
        """`on_leave` gets the signal that the client had."""

        def read() -> None:
            try:
                messages = [] if self._closed else self._channel.arrived()
            except OSError:
                self._loop.remove_reader(self._channel)
                self._vanished, messages = True, [{"signal": 1}]
            for message in messages:
                if self._closed:
                    return
                on_leave(message["signal"]) if "signal" in message else on_resize()

        self._loop.add_reader(self._channel, read)
        self._loop.call_soon(read)  # for what came with its greeting

    def tell(self, message: Message) -> None:
        with suppress(OSError):  # the reader notices
            self._channel.send(message)

    def uses_kitty_keys(self) -> None:
        """Whoever gives the terminal back must then turn them off."""
        if not self._kitty_keys:
            self._kitty_keys = True
            self.tell({"kitty_keys": True})

    def give_back_if_vanished(self) -> None:
        """A client that was killed cannot."""
        if self._vanished:
            self._vanished = False
            tty.give_back(self.fd, self._modes, kitty_keys=self._kitty_keys, wait=False)

    def close(self, goodbye: Goodbye | None) -> None:
        """With no goodbye, the client starts another window."""
        self._closed = True
        self.give_back_if_vanished()
        os.close(self.fd)
        if goodbye:
            self.tell({"goodbye": goodbye})
        self._loop.remove_reader(self._channel)
        self._channel.close()
