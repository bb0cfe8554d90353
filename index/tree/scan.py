"""Finds the files that belong in the index, and reads them."""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterator
from io import FileIO
from pathlib import Path
from typing import NamedTuple

import rignore

from index.common.errors import WtermError
from index.common.folders import cache_dir
from index.common.project import git_root
from index.common.secret_files import is_secret

MAX_FILE_BYTES = 2_000_000
OWN_IGNORE_FILES = (".warpindexingignore", ".cursorignore", ".cursorindexingignore", ".wtermignore")
IGNORE_FILES = frozenset({".gitignore", ".ignore", *OWN_IGNORE_FILES})
NEVER_INDEXED = frozenset({".git", ".hg", ".jj", ".svn", "node_modules", "__pycache__"})

UNTRUSTED = 0  # the stamp of a file that could change again without its times moving
_CLOCK_GRAIN_NS = 2 * 10**9  # FAT's, the coarsest
_SNIFFED_BYTES = 8192


class Listed(NamedTuple):
    stamp: int
    size: int


class Content(NamedTuple):
    source: bytes
    mtime_ns: int
    stamp: int


def stamp_of(status: os.stat_result) -> int:
    """A number that changes when a file does. The ctime gives away a tool that puts the mtime back."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)) or 1


def scan(
    root: Path, places: Collection[str], limit: int, on_folder: Callable[[str], None] | None = None
) -> dict[str, Listed]:
    """The files at or under these paths from the root. The empty path is the whole project."""
    listing: dict[str, Listed] = {}
    prefix = len(str(root).rstrip("/")) + 1
    for full_path in _walk(root, places, prefix) if places else ():
        path = full_path[prefix:]
        try:
            status = os.lstat(full_path)
        except OSError:
            continue
        if stat.S_ISDIR(status.st_mode) and on_folder:
            on_folder(path)
        elif _can_be_indexed(status) and not is_secret(path):
            listing[path] = Listed(stamp_of(status), status.st_size)
            if len(listing) > limit:
                raise too_many_files(root, limit)
    return listing


def listed(root: Path, path: str) -> Listed | None:
    """What `scan` would say of one file that no rule leaves out."""
    try:
        status = os.lstat(f"{root}/{path}")
    except OSError:
        return None
    return Listed(stamp_of(status), status.st_size) if _can_be_indexed(status) else None


def _can_be_indexed(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES


def too_many_files(root: Path, limit: int) -> WtermError:
    return WtermError(
        f"{root} has more than {limit:,} files. Leave some out in .wtermignore, or raise index.max_files."
    )


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, ending with the root's empty path."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def _walk(root: Path, places: Collection[str], prefix: int) -> Iterator[str]:
    # Even a walk for one file starts at the root, so that it meets the same ignore rules as a walk for all.
    on_the_way = {folder for place in places for folder in ancestors(place)}
    own_cache, everything = str(cache_dir().resolve()), "" in places

    def is_left_out(entry: Path) -> bool:
        path = (full_path := str(entry))[prefix:]
        if entry.name in NEVER_INDEXED or full_path == own_cache:
            return True
        return not (
            everything or path in places or path in on_the_way or any(map(places.__contains__, ancestors(path)))
        )

    in_git = git_root(root) is not None
    walker = rignore.walk(
        root,
        ignore_hidden=False,
        require_git=in_git,  # which also keeps out the rules of a repository around this one
        read_parents_ignores=in_git,
        additional_ignore_paths=list(OWN_IGNORE_FILES),
        should_exclude_entry=is_left_out,
    )
    while True:
        try:
            yield from map(str, walker)
            return
        except OSError:  # a folder that cannot be read, or has just gone
            continue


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
    is_settled = now - status.st_ctime_ns > _CLOCK_GRAIN_NS and abs(now - status.st_mtime_ns) > _CLOCK_GRAIN_NS
    stamp = stamp_of(status) if is_settled else UNTRUSTED
    return Content(source, status.st_mtime_ns, stamp) if len(source) <= MAX_FILE_BYTES else None
