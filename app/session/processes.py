"""Starts a session's holder and window, and names the versions of what they say to each other."""

import os
import signal
import socket
from contextlib import suppress
from typing import TYPE_CHECKING

from app import __version__
from app.own_command import own_module
from app.session.address import Address
from app.session.channel import Channel

if TYPE_CHECKING:
    from subprocess import Popen

HOLDER_VERSION = 1  # of the messages between the holder and the others
WINDOW_VERSION = 1  # of those between a client and the window
RESTART_SIGNAL = signal.SIGUSR1  # a window of any version ends on this, and leaves its shells


def start_holder(address: Address) -> tuple[Channel, int]:
    """With the caller for its window. Returns the connection, and the holder's pid."""
    import threading

    with address.listen("holder") as listener:
        if not (channel := address.connect("holder")):
            raise ConnectionRefusedError(f"{address.path('holder')} cannot be reached.")
        process = _start(own_module("app.session.holder", str(address)), listener)
    threading.Thread(target=process.wait, name="wait-holder", daemon=True).start()
    return channel, process.pid


def window_command(*words: str) -> list[str]:
    return own_module("app.cli.window", *words)


def start_window(address: Address | None) -> tuple[Channel, "Popen[bytes]"]:
    """For that session, or for a new one. The channel is the window's first connection."""
    ours, theirs = socket.socketpair()
    with theirs:
        return Channel(ours), _start(window_command(str(address or "")), theirs)


def _start(argv: list[str], given: socket.socket) -> "Popen[bytes]":
    from subprocess import DEVNULL, Popen

    return Popen(
        [*argv, str(given.fileno())],
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        cwd="/",
        pass_fds=[given.fileno()],
        start_new_session=True,
    )


def release() -> tuple[str, int]:
    """The version, and when this copy was installed or last pulled: that changes the code and not the version."""
    root, times = __file__.removesuffix(f"{__name__.replace('.', os.sep)}.py"), [0]
    for name in ("app/__init__.py", ".git/logs/HEAD"):
        with suppress(OSError):
            times.append(int(os.stat(root + name).st_mtime))
    return __version__, max(times)
