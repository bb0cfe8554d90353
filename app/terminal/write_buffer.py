"""Writes of any size to a non-blocking descriptor."""

import asyncio
import os
import select


class WriteBuffer:
    """What the other end has no room for waits here. If that end has gone, it is dropped."""

    def __init__(self, fd: int) -> None:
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

    def close(self, patience: float = 0) -> None:
        """Send the rest, for as long as some is taken within that many seconds. The descriptor stays open."""
        self._loop.remove_writer(self._fd)
        while patience and self._unsent and select.select([], [self._fd], [], patience)[1]:
            self._send()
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
