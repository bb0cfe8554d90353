"""A shell's recent output, in files in memory that the holder keeps open. A new window replays them.

Each file is a series of records, and starts with a keyframe. The holder imports this, so it loads little.
"""

import enum
import os
import struct
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

FILE_BYTES = 1 << 20

_HEADER = struct.Struct("<BdI")  # kind, time, length


class Kind(enum.IntEnum):
    OUTPUT = 0
    REPORT = 1  # as read from the hooks' pipe
    SIZE = 2  # "COLUMNS ROWS"
    KEYFRAME = 3  # all that is needed to start from here


class LogRecord(NamedTuple):
    kind: int
    time: float
    data: bytes


def new_file() -> int:
    if sys.platform == "linux":
        return os.memfd_create("wterm-output")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def append(file: int, kind: int, data: bytes, when: float | None = None) -> int:
    """Returns the bytes that it took."""
    return os.writev(file, (_HEADER.pack(kind, when or time.time(), len(data)), data))


def records(file: int) -> Iterator[LogRecord]:
    """Without a last one that was cut short."""
    content, start = os.pread(file, os.fstat(file).st_size, 0), _HEADER.size
    while start <= len(content):
        kind, when, length = _HEADER.unpack_from(content, start - _HEADER.size)
        if start + length > len(content):
            return
        yield LogRecord(kind, when, content[start : start + length])
        start += length + _HEADER.size


def repair(file: int) -> None:
    """Drop a record that its writer was killed in the middle of, so that more can follow."""
    end = sum(_HEADER.size + len(record.data) for record in records(file))
    os.ftruncate(file, end)
    os.lseek(file, end, os.SEEK_SET)
