"""What the two kinds of draft have in common: a folder that holds the draft's versions of files."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agent.changes.disk import FileState, read_state
from agent.changes.files import ProjectFiles


class Entries(NamedTuple):
    """The names in one folder at which a draft may differ from its origin."""

    files: set[str]
    folders: dict[str, bool]  # each with whether it hides what the origin has in it


class Layer(ABC):
    """Names are paths from the root. A folder's `stem` is its name and a slash, and the root's is empty."""

    def __init__(self, origin: ProjectFiles, top: Path) -> None:
        self.origin, self.top = origin, top

    @abstractmethod
    def entries(self, stem: str, hides: bool) -> Entries: ...

    @abstractmethod
    def base_of(self, name: str, since: int, commit: str) -> FileState | None:
        """What the origin had when the draft changed this file, which was after `since`, at that commit."""

    @abstractmethod
    def put(self, name: str, state: FileState | None) -> None: ...

    @abstractmethod
    def has_folder(self, name: str) -> bool: ...

    @abstractmethod
    def can_forget(self, name: str) -> bool:
        """Whether the draft would show the origin's version if its own were removed."""

    @abstractmethod
    def tips(self) -> dict[str, str]:
        """The commits that git names in the draft, each as "commit" or "stash"."""

    def object_folder(self) -> Path | None:
        """Where those are, if not in the real repository."""
        return None

    def release(self) -> None:  # noqa: B027
        """Before the draft's folder is deleted."""

    def status(self, name: str) -> os.stat_result | None:
        """Of the draft's file or link, at a name that `entries` gave."""
        return file_status(self.top / name) if is_plain(self.top, name) else None

    def state(self, name: str) -> FileState | None:
        return read_state(self.top / name) if self.status(name) else None

    def real_status(self, name: str) -> os.stat_result | None:
        path = self.origin.root / name
        found = file_status(self.origin.at(path, follow=False))
        return found if found and self.origin.followed(path.parent) == path.parent else None

    def real_state(self, name: str) -> FileState | None:
        return self.origin.state(self.origin.root / name) if self.real_status(name) else None

    def real_folder(self, name: str) -> Path | None:
        """Where the origin's folder of that name can be read, if it has one."""
        path = self.origin.root / name
        return self.origin.at(path) if self.origin.is_dir(path) and self.origin.followed(path) == path else None

    def files_under(self, stem: str, hides: bool) -> Iterator[str]:
        pending = [(stem, hides)]
        while pending:
            files, folders = self.entries(*(folder := pending.pop()))
            yield from (folder[0] + name for name in files)
            pending += [(f"{folder[0]}{name}/", inner) for name, inner in folders.items()]


def file_status(path: Path) -> os.stat_result | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_IFMT((found := path.lstat()).st_mode) in (stat.S_IFREG, stat.S_IFLNK):
            return found
    return None


def is_plain(top: Path, name: str) -> bool:
    """Whether no link lies on the way to it."""
    while name := name.rpartition("/")[0]:
        if os.path.islink(f"{top}/{name}"):  # noqa: PTH114 (a Path for each is slow)
            return False
    return True


def listed(folder: Path | None) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return list(os.scandir(folder)) if folder else []
    return []
