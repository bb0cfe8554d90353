"""How messages are marked off in a stream of bytes: by a Content-Length header, or by the end of a line."""

import re
from collections.abc import Iterator
from typing import Protocol

from common.errors import WtermError

MAX_MESSAGE_BYTES = 64 * 1024 * 1024

# It is searched for, not anchored: programs print banners and logs before their messages, and between them.
_HEADER = re.compile(rb"content-length:([^:\r\n]{0,200})\r?\n(?:[\w-]{1,50}:[^\r\n]{0,200}\r?\n){0,6}\r?\n", re.I)
_LONGEST_HEADER = 2048


class FramingError(WtermError):
    """The stream cannot be followed past this point."""


class Framing(Protocol):
    """One for each stream: it holds what has come of an unfinished message."""

    def frame(self, body: bytes) -> bytes: ...

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """The bodies that this chunk completes, however the stream is cut."""


class LineFraming:
    def __init__(self) -> None:
        self._buffer = bytearray()

    @staticmethod
    def frame(body: bytes) -> bytes:
        return body + b"\n"

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            body = bytes(self._buffer + end)
            self._buffer.clear()
            yield body
        self._buffer += rest
        if len(self._buffer) > MAX_MESSAGE_BYTES:
            raise FramingError(f"it sent a message over the limit of {MAX_MESSAGE_BYTES:,} bytes")


class HeaderFraming:
    """As language servers and debug adapters have it."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._length: int | None = None  # of the body being read

    @staticmethod
    def frame(body: bytes) -> bytes:
        return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._buffer += chunk
        while True:
            if self._length is None:
                if not (header := _HEADER.search(self._buffer)):
                    del self._buffer[:-_LONGEST_HEADER]
                    return
                self._length = _length(header[1].strip())
                del self._buffer[: header.end()]
            if len(self._buffer) < self._length:
                return
            body = bytes(self._buffer[: self._length])
            del self._buffer[: self._length]
            self._length = None
            yield body


def _length(value: bytes) -> int:
    if not value.isdigit() or int(value) > MAX_MESSAGE_BYTES:
        raise FramingError(
            f"it announced a message of length {value.decode(errors='replace')!r} "
            f"(the limit is {MAX_MESSAGE_BYTES:,} bytes)"
        )
    return int(value)
