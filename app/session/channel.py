"""Lines of JSON between the user's own processes on a Unix socket, with file descriptors beside them."""

import json
import os
import socket
import struct
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any

from common.framing import FramingError, LineFraming

Message = dict[str, Any]  # one that came with descriptors has them under "fds", for its receiver to close

PATIENCE_SECONDS = 10.0
_MAX_FDS = 16
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2  # macOS's, which Python does not name


def encode(message: Message) -> bytes:
    return LineFraming.frame(json.dumps(message).encode())


class Channel:
    """Its methods raise OSError, and ConnectionError once the other end has gone or has sent nonsense."""

    def __init__(self, connection: socket.socket) -> None:
        """Refuses another user's process, whichever end this is."""
        self.socket = connection
        self._framing = LineFraming()
        self._fds: deque[int] = deque()
        self._messages: deque[Message] = deque()
        try:
            connection.settimeout(PATIENCE_SECONDS)
            self.peer_pid, user = _peer(connection)
            if user != os.getuid():
                raise PermissionError(f"The other end of a session's socket belongs to user {user}.")
        except OSError:
            connection.close()
            raise

    def fileno(self) -> int:
        return self.socket.fileno()

    def send(self, message: Message, fds: Sequence[int] = ()) -> None:
        data = encode(message | {"fds": len(fds)} if fds else message)
        sent = socket.send_fds(self.socket, [data[:1024]], fds) if fds else 0
        self.socket.sendall(data[sent:])

    def receive(self) -> Message:
        while not self._messages:
            self._read()
        return self._messages.popleft()

    def arrived(self, most: int = sys.maxsize) -> list[Message]:
        """The whole messages that have come, without waiting for any."""
        patience = self.socket.gettimeout()
        self.socket.setblocking(False)
        try:
            self._read()
        except OSError as error:
            if not self._messages and not isinstance(error, BlockingIOError):
                raise
        finally:
            self.socket.settimeout(patience)
        return [self._messages.popleft() for _ in range(min(len(self._messages), most))]

    def close(self) -> None:
        self.socket.close()
        for fd in (*self._fds, *(fd for message in self._messages for fd in message.get("fds", ()))):
            os.close(fd)
        self._fds.clear()
        self._messages.clear()

    def _read(self) -> None:
        data, fds, _, _ = socket.recv_fds(self.socket, 1 << 16, _MAX_FDS)
        for fd in fds:
            os.set_inheritable(fd, False)
        self._fds += fds
        if not data:
            raise ConnectionResetError("The connection was closed.")
        try:
            for line in self._framing.feed(data):
                message = {**json.loads(line)}
                if "fds" in message:
                    message["fds"] = [self._fds.popleft() for _ in range(message["fds"])]
                self._messages.append(message)
        except (ValueError, TypeError, IndexError, RecursionError, FramingError) as error:
            raise ConnectionAbortedError(f"A message could not be read: {error}") from None


def _peer(connection: socket.socket) -> tuple[int, int]:
    """Its pid and its user."""
    if sys.platform == "darwin":
        _, user = struct.unpack_from("2I", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, 76))
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID), user
    pid, user, _ = struct.unpack("i2I", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid, user
