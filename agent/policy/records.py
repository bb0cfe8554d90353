"""The policy's own small files, one for each project."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from common.folders import save_private
from common.formats import NewerFormat, RecordFormat

_FORMAT = RecordFormat()


class Record(msgspec.Struct, kw_only=True):
    version: int = _FORMAT.version


R = TypeVar("R", bound=Record)


def load(path: Path, kind: type[R]) -> R | None:
    """A file that is missing, damaged or from a newer wterm gives no rights."""
    try:
        return _FORMAT.decode(path.read_bytes(), kind, path)
    except (OSError, msgspec.DecodeError, NewerFormat):
        return None


def save(path: Path, record: Record) -> None:
    with suppress(OSError, msgspec.DecodeError):  # a newer wterm's file must not be replaced
        _FORMAT.decode(path.read_bytes(), Record, path)
    save_private(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")
