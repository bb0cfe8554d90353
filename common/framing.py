"""The Content-Length framing that language servers and debug adapters share."""

import re
from collections.abc import Iterator

from common.errors import WtermError

MAX_MESSAGE_BYTES = 64 * 1024 * 1024

# It is searched for, not anchored: programs print banners and logs before their messages, and between them.
_HEADER = re.compile(rb"content-length:([^:\r\n]{0,200})\r?\n(?:[\w-]{1,50}:[^\r\n]{0,200}\r?\n){0,6}\r?\n", re.I)
_LONGEST_HEADER = 2048


class FramingError(WtermError):
    """The stream cannot be followed past this point."""


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Unframer:
    """Finds the bodies in a stream, however it is cut into chunks."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._length: int | None = None  # of the body being read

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
