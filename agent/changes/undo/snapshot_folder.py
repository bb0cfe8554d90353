"""Where a snapshot keeps its state: for other conversations to see, and to be finished after a kill."""

import fcntl
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import msgspec
import psutil

from agent.changes.undo.store import checkpoint_folder
from common.folders import save_private
from common.formats import NamedFormat
from common.project import project_key
from common.watchdog import Watchdog

T = TypeVar("T")

_FORMAT = NamedFormat()


class SnapshotFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock: int | None = None
        self._watchdog: Watchdog | None = None

    @classmethod
    def create(cls, root: Path) -> Self:
        folder = cls(Path(tempfile.mkdtemp(dir=checkpoint_folder(), prefix="new-")))
        folder.take()  # before it has the name under which others look for it
        folder.path = folder.path.rename(folder.path.with_name(f"{project_key(root)}.snapshot-{folder.path.name}"))
        # It inherits our lock, so the folder is free only once the time has been noted.
        folder._watchdog = Watchdog(': > "$1/ended"', folder.path, pass_fds=[folder._lock or 0])
        return folder

    def take(self) -> bool:
        """False while its owner lives."""
        with suppress(FileNotFoundError):
            handle = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._lock = handle
            except OSError:
                os.close(handle)
        return self._lock is not None

    def ended(self) -> int:
        """When its owner was killed, in nanoseconds. If the machine went down, the last time known to be after that."""
        with suppress(OSError):
            return (self.path / "ended").stat().st_mtime_ns
        return max(int(psutil.boot_time() * 1e9), self.path.stat().st_mtime_ns)

    def save(self, name: str, value: object) -> None:
        # Python's own JSON can carry the names of files that are not UTF-8.
        save_private(self._file(name), json.dumps(msgspec.to_builtins(value)).encode())

    def load(self, name: str, kind: type[T]) -> T | None:
        with suppress(OSError, ValueError, msgspec.ValidationError):
            return msgspec.convert(json.loads(self._file(name).read_bytes()), kind)
        return None

    def _file(self, name: str) -> Path:
        return _FORMAT.path(self.path, name + "-v{}.json")

    def remove(self) -> None:
        if self._watchdog:
            self._watchdog.cancel()
        shutil.rmtree(self.path, ignore_errors=True)
        if self._lock is not None:
            os.close(self._lock)
        self._watchdog = self._lock = None
