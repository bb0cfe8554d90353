"""Looks at files, and copies those that have changed since the last look."""

import os
import stat
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct

from agent.changes.disk import FileState, read_content
from agent.changes.undo.store import ABSENT, NOT_KEPT, Checkpoints, Version
from common.stamps import CLOCK_GRAIN_NS

_CLOCK_TICK = 20_000_000  # nanoseconds by which file times may lag behind the clock


class FileStamp(Struct, frozen=True, gc=False, array_like=True):  # there is one for each file, so it has to be cheap
    digest: bytes | None
    mode: int
    stamp: str = ""

    @property
    def version(self) -> Version:
        return Version(self.digest, self.mode)

    def differs_from(self, old: "FileStamp") -> bool:
        same = old.stamp == self.stamp if NOT_KEPT in (old.digest, self.digest) else old.digest == self.digest
        return not same or old.mode != self.mode


NOTHING = FileStamp(*ABSENT)


def look_at(store: Checkpoints, paths: Iterable[str], largest: int, budget: int) -> dict[str, FileStamp]:
    """Files are copied in this order, for as long as the budget of bytes lasts."""
    known, learnt, seen = store.known(), {}, dict.fromkeys(paths, NOTHING)
    settled = time.time_ns() - CLOCK_GRAIN_NS

    @cache
    def is_real(folder: str) -> bool:
        return not folder or (not os.path.islink(folder) and is_real(folder.rpartition("/")[0]))  # noqa: PTH114

    for path in seen:
        raw = path.encode(errors="surrogateescape")
        try:
            found = os.lstat(raw)
        except OSError:
            continue
        if stat.S_IFMT(found.st_mode) not in (stat.S_IFREG, stat.S_IFLNK) or not is_real(path.rpartition("/")[0]):
            continue
        stamp = f"{found.st_mtime_ns} {found.st_ctime_ns} {found.st_size} {found.st_ino}"
        known_stamp, digest = known.pop(raw, ("", NOT_KEPT))
        if known_stamp != stamp:
            digest = _copy(store, raw, found.st_mode) if found.st_size <= min(budget, largest) else NOT_KEPT
            budget -= found.st_size if digest else 0
            # A file this fresh could change again without its stamp changing, so it is read again next time.
            learnt[raw] = (stamp if digest and found.st_ctime_ns < settled else "", digest)
        seen[path] = FileStamp(digest, found.st_mode, stamp)
    store.update_known(learnt, gone=known)
    return seen


def _copy(store: Checkpoints, path: bytes, mode: int) -> bytes:
    try:
        return store.keep(FileState(read_content(path, mode), mode)).digest or NOT_KEPT
    except OSError:
        return NOT_KEPT


def file_times(path: Path) -> tuple[int, int]:
    """When its content and its inode last changed; 0 if it has gone."""
    try:
        found = path.lstat()
    except OSError:
        return 0, 0
    return found.st_mtime_ns or 1, found.st_ctime_ns


def is_earlier(file_time: int, moment: int) -> bool:
    return 0 < file_time < moment - (_CLOCK_TICK if file_time % 1_000_000_000 else CLOCK_GRAIN_NS)
