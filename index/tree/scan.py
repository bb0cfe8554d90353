"""Finds the files that belong in the index, and reads them."""

import glob
import os
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from io import FileIO
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import rignore

from index.common.errors import WtermError
from index.common.folders import cache_dir
from index.common.project import git_root
from index.common.secret_files import is_secret
from index.common.text import visible

MAX_FILE_BYTES = 2_000_000
OWN_IGNORE_FILES = (".warpindexingignore", ".cursorignore", ".cursorindexingignore", ".wtermignore")
IGNORE_FILES = frozenset({".gitignore", ".ignore", *OWN_IGNORE_FILES})
NEVER_INDEXED = frozenset({".git", ".hg", ".jj", ".svn", "node_modules", "__pycache__"})

UNTRUSTED = 0  # the stamp of a file that could change again without its times moving
_CLOCK_GRAIN_NS = 2 * 10**9  # FAT's, the coarsest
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


def stamp_of(status: os.stat_result) -> int:
    """A number that changes when a file does. The ctime gives away a tool that puts the mtime back."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)) or 1


def scan(
    root: Path, places: Collection[str], limit: int, on_folder: Callable[[str], None] | None = None
) -> dict[str, int]:
    """The files at or under these paths from the root, with their stamps. The empty path is the whole project."""
    listing: dict[str, int] = {}
    prefix = len(str(root).rstrip("/")) + 1
    for full_path in _walk(root, places, prefix) if places else ():
        path = full_path[prefix:]
        try:
            status = os.lstat(full_path)
        except OSError:
            continue
        if stat.S_ISDIR(status.st_mode):
            if on_folder:
                on_folder(path)
            with suppress(OSError), os.scandir(full_path) as entries:
                _check_rules(entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
        elif _can_be_indexed(status) and not is_secret(path):
            listing[path] = stamp_of(status)
            if len(listing) > limit:
                raise TooManyFiles(root, limit)
    return listing


def stamp_at(root: Path, path: str) -> int | None:
    """What `scan` would say of one file that no rule leaves out."""
    try:
        status = os.lstat(f"{root}/{path}")
    except OSError:
        return None
    return stamp_of(status) if _can_be_indexed(status) else None


def _can_be_indexed(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_size <= MAX_FILE_BYTES


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, nearest first, ending with the root's empty path."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def is_text(path: str) -> bool:
    """False for a name that is not UTF-8, which the index leaves out."""
    return path.encode(errors="ignore").decode() == path


def _walk(root: Path, places: Collection[str], prefix: int) -> Iterator[str]:
    # Even a walk for one file starts at the root, so that it meets the same ignore rules as a walk for all.
    on_the_way = {folder for place in places for folder in ancestors(place)}

    def is_elsewhere(entry: Path) -> bool:
        path = str(entry)[prefix:]
        return not (path in places or path in on_the_way or any(map(places.__contains__, ancestors(path))))

    if not is_text(str(root)):
        raise WtermError(f"{visible(str(root))} cannot be searched, as its path is not UTF-8.")
    _check_rules([str(root)])
    work_tree = git_root(root)
    walker = rignore.walk(
        root,
        ignore_hidden=False,
        require_git=bool(work_tree),  # which also keeps out the rules of a repository around this one
        read_parents_ignores=bool(work_tree),
        additional_ignore_paths=list(OWN_IGNORE_FILES),
        overrides=[f"!{rule}" for rule in _further_rules(root)],
        case_insensitive=bool(work_tree and (work_tree / ".GIT").exists()),  # as git is where names are, on macOS
        should_exclude_entry=None if "" in places else is_elsewhere,
    )
    while True:
        try:
            yield from map(str, walker)
            return
        except (OSError, ValueError):  # a folder that cannot be read or has just gone, or a name that is not UTF-8
            continue


def _check_rules(folders: Iterable[str]) -> None:
    """The walker reads the rules of each folder that it meets, and would never come back from a FIFO or /dev/zero."""
    for path in (f"{folder}/{name}" for folder in folders for name in IGNORE_FILES):
        if os.access(path, os.R_OK) and not (Path(path).is_file() or Path(path).is_dir()):
            raise WtermError(f"{visible(path)} is not an ordinary file, so its rules cannot be read. Remove it.")


def _further_rules(root: Path) -> Iterator[str]:
    yield from NEVER_INDEXED
    if (own_cache := cache_dir().resolve()).is_relative_to(root):
        yield f"/{glob.escape(str(own_cache.relative_to(root)))}"
    # The walker stops reading rules at a line that is not UTF-8, such as a comment saved in a Windows code page.
    for content in filter(None, (read(root, name) for name in IGNORE_FILES)):
        unread = dropwhile(is_text, content.source.decode(errors="surrogateescape").splitlines())
        yield from (line for line in unread if line.strip() and is_text(line) and not line.startswith(("#", "!")))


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
