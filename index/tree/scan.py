"""Finds the files that belong in the index, and reads them."""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from common import listing
from common.errors import WtermError
from common.folders import cache_dir
from common.left_out import Reason
from common.listing import DEPENDENCIES, NEVER_LISTED, Folder, Listing
from common.secret_files import is_secret
from common.stamps import is_settled, stamp_of
from common.text import visible

MAX_FILE_BYTES = 2_000_000
OWN_IGNORE_FILES = (".warpindexingignore", ".cursorignore", ".cursorindexingignore", ".wtermignore")
IGNORE_FILES = frozenset({*listing.IGNORE_FILES, *OWN_IGNORE_FILES})
NEVER_INDEXED = NEVER_LISTED | DEPENDENCIES

UNTRUSTED = 0  # the stamp of a file that could change again without its times moving
_SNIFFED_BYTES = 8192


class TooManyFiles(WtermError):
    def __init__(self, root: Path, limit: int) -> None:
        remedy = "Leave some out in .wtermignore, or raise index.max_files."
        super().__init__(f"{root} has more than {limit:,} files. {remedy}")
        self.limit = limit


class Content(NamedTuple):
    source: bytes
    mtime_ns: int
    stamp: int


class Scanned(NamedTuple):
    """By their paths from the root."""

    stamps: dict[str, int]
    left_out: dict[str, Reason]


def index_listing(root: Path, make: Callable[..., Listing] = Listing) -> Listing:
    """The project's files, less those that the index's own ignore files name."""
    if not is_text(str(root)):
        raise WtermError(f"{visible(str(root))} cannot be searched, as its path is not UTF-8.")
    return make(root, own_files=OWN_IGNORE_FILES, skipping={*DEPENDENCIES, str(cache_dir().resolve())})


def scan(
    files: Listing, places: Collection[str], limit: int, on_folder: Callable[[str], None] | None = None
) -> Scanned:
    """The files at or under these paths from the root. The empty path is the whole project."""
    return scan_folders(files.root, files.walk(places, on_folder), limit)


def scan_folders(
    root: Path, folders: Iterable[Folder], limit: int, status_of: Callable[[str], os.stat_result] = os.lstat
) -> Scanned:
    """A folder outside the root keeps its full path."""
    stamps, left_out = scanned = Scanned({}, {})
    for folder in folders:
        stem = folder.prefix.removeprefix(f"{root}/")
        if not folder.is_readable:
            left_out[stem or "./"] = Reason.UNREADABLE
        for name in folder.files:
            try:
                status = status_of(folder.prefix + name)
            except OSError as error:
                if isinstance(error, PermissionError):
                    left_out[stem + name] = Reason.UNREADABLE
                continue
            if is_secret(path := stem + name):
                left_out[path] = Reason.SECRET
            elif not (path.isascii() or is_text(path)):
                left_out[path] = Reason.BAD_NAME
            elif status.st_size > MAX_FILE_BYTES:
                left_out[path] = why_unread(Path(folder.prefix), name)
            else:
                stamps[path] = stamp_of(status)
        if len(stamps) > limit:
            raise TooManyFiles(root, limit)
    return scanned


def stamp_at(root: Path, path: str) -> int | None:
    """What `scan` would say of one file that no rule leaves out."""
    try:
        status = os.lstat(f"{root}/{path}")
    except OSError:
        return None
    return stamp_of(status) if _can_be_indexed(status) else None


def _can_be_indexed(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES


def is_text(path: str) -> bool:
    """False for a name that is not UTF-8, which the index leaves out."""
    return path.encode(errors="ignore").decode() == path


def opened(root: Path, path: str) -> FileIO:
    """Open a file without following a link, or waiting on a FIFO."""
    return FileIO(f"{root}/{path}", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK | os.O_NOFOLLOW))


def read(root: Path, path: str) -> Content | None:
    """A text file's content. None for anything else, which the path may have become since it was listed."""
    try:
        with opened(root, path) as file:
            now, status = time.time_ns(), os.fstat(file.fileno())
            if not _can_be_indexed(status):
                return None
            if b"\0" in (head := file.read(_SNIFFED_BYTES)):
                return None
            source = head + file.readall()
    except OSError:
        return None
    stamp = stamp_of(status) if is_settled(status, now) else UNTRUSTED
    return Content(source, status.st_mtime_ns, stamp) if len(source) <= MAX_FILE_BYTES else None


def why_unread(root: Path, path: str) -> Reason:
    """Why `read` gives nothing for a file."""
    with suppress(OSError), opened(root, path) as file:
        return Reason.BINARY if b"\0" in (file.read(_SNIFFED_BYTES) or b"") else Reason.TOO_LARGE
    return Reason.UNREADABLE
