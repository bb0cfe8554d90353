"""What is at a path."""

import io
import os
import stat
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from agent.policy.sandbox.view import put
from agent.protocol.changes import EditError, FileChange

MAX_FILE_BYTES = 20_000_000


class FileState(Struct, frozen=True, array_like=True):
    content: bytes  # of a symbolic link, its target
    mode: int  # as `st_mode`

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


def change_between(path: Path, before: FileState | None, after: FileState | None) -> FileChange:
    (old, old_mode), (new, new_mode) = ((one.content, one.mode) if one else (None, 0) for one in (before, after))
    return FileChange(str(path), old, new, mode_before=old_mode, mode_after=new_mode)


def read_state(path: Path) -> FileState | None:
    """None where there is nothing. A link is not followed."""
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_IFMT(found.st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
        raise EditError(f"{path} is {'a directory' if stat.S_ISDIR(found.st_mode) else 'not a regular file'}.")
    if found.st_size > MAX_FILE_BYTES:
        raise EditError(f"{path} is over the limit of {MAX_FILE_BYTES // 1_000_000} MB for a file to change.")
    return FileState(read_content(bytes(path), found.st_mode), found.st_mode)


def read_content(path: bytes, mode: int) -> bytes:
    if stat.S_ISLNK(mode):
        return os.readlink(path)  # noqa: PTH115 (pathlib would tidy the target)
    with io.FileIO(path) as file:
        return file.readall()


def put_state(top: str, path: Path, state: FileState | None) -> None:
    put(top, path, state.content if state else None, state.mode if state else 0)


def is_other_spelling(path: Path, other: Path) -> bool:
    """Whether two paths name one file, as they may where the file system ignores case."""
    alike = path != other and str(path).lower() == str(other).lower()
    return alike and path.exists() and other.exists() and path.samefile(other)


def state_after_removing(path: Path, leaving: Collection[Path]) -> FileState | None:
    """As `read_state`, but a place is free if it holds only other paths that are about to go."""
    if path.is_dir() and not path.is_symlink():
        inside = [one for one in path.rglob("*") if one.is_symlink() or not one.is_dir()]
        if inside and all(one in leaving for one in inside):
            return None
    other_case = path.with_name(path.name.swapcase())
    is_misspelt = other_case != path and other_case.exists() and path.name not in os.listdir(path.parent)  # noqa: PTH208
    return None if is_misspelt and any(is_other_spelling(path, one) for one in leaving) else read_state(path)
