"""Writes of any size to a non-blocking descriptor."""

import asyncio
import os
from collections.abc import Callable


class WriteBuffer:
    """What the other end has no room for waits here. If that end has gone, it is dropped."""

    def __init__(self, fd: int) -> None:
        self.on_drained: Callable[[], None] = lambda: None  # when all that had to wait has gone
        self._fd = fd
        self._loop = asyncio.get_running_loop()
        self._unsent = bytearray()

    def __len__(self) -> int:
        return len(self._unsent)

    def put(self, data: bytes) -> None:
        if self._fd < 0 or not data:
            return
        waiting = bool(self._unsent)
        self._unsent += data
        if not waiting:
            self._send()
            if self._unsent:
                self._loop.add_writer(self._fd, self._send_more)

    def close(self) -> None:
        """The rest is dropped. The descriptor stays open."""
        if self._unsent:
            self._loop.remove_writer(self._fd)
        self._unsent.clear()
        self._fd = -1

    def _send(self) -> None:
        try:
            del self._unsent[: os.write(self._fd, self._unsent[:65536])]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()

    def _send_more(self) -> None:
        self._send()
        if not self._unsent:
            self._loop.remove_writer(self._fd)
            self.on_drained()
