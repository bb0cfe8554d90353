"""Where a snapshot keeps its state: for other conversations to see, and to be finished after a kill."""

import fcntl
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import msgspec
import psutil

from agent.changes.undo.store import checkpoint_folder
from common.atomic_write import save_private
from common.project import project_key

T = TypeVar("T")

# Its input ends when we do. It inherits our lock, so the folder is free only once the time has been noted.
_NOTE_THE_END = 'read _; : > "$0/ended"'


class SnapshotFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock: int | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @classmethod
    def create(cls, root: Path) -> Self:
        folder = cls(Path(tempfile.mkdtemp(dir=checkpoint_folder(), prefix="new-")))
        folder.take()  # before it has the name under which others look for it
        folder.path = folder.path.rename(folder.path.with_name(f"{project_key(root)}.snapshot-{folder.path.name}"))
        folder._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _NOTE_THE_END, folder.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            pass_fds=[folder._lock or 0],
            start_new_session=True,
        )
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
        save_private(self.path / f"{name}-v1.json", json.dumps(msgspec.to_builtins(value)).encode())

    def load(self, name: str, kind: type[T]) -> T | None:
        with suppress(OSError, ValueError, msgspec.ValidationError):
            return msgspec.convert(json.loads((self.path / f"{name}-v1.json").read_bytes()), kind)
        return None

    def remove(self) -> None:
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        shutil.rmtree(self.path, ignore_errors=True)
        if self._lock is not None:
            os.close(self._lock)
        self._watchdog = self._lock = None
