"""The policy's own small files, one for each project."""

from pathlib import Path
from typing import TypeVar

import msgspec

from common.atomic_write import save_private
from common.errors import WtermError

VERSION = 1


class Record(msgspec.Struct, kw_only=True):
    version: int = VERSION


R = TypeVar("R", bound=Record)


def load(path: Path, kind: type[R]) -> R | None:
    """A file that is missing, damaged or from a newer wterm gives no rights."""
    try:
        record = msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None
    return record if record.version == VERSION else None


def save(path: Path, record: Record) -> None:
    try:
        version = msgspec.json.decode(path.read_bytes(), type=Record).version
    except (OSError, msgspec.DecodeError):
        version = VERSION
    if version > VERSION:
        raise WtermError(f"{path} was written by a newer wterm, and is left as it is.")
    save_private(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")
