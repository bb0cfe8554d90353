"""The agent's one way to a project's files."""

import asyncio
import difflib
import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from agent.changes import disk
from agent.changes.commit import Journal, commit, recover
from agent.policy.places import real_path
from agent.protocol.changes import FileChange
from agent.protocol.diffs import shown_path
from common.left_out import Reason, describe_left_out
from common.listing import Folder, Listing, prefix_of
from index.tree.projects import why_not_indexed

MAX_SECONDS = 15
MAX_NEIGHBOURS = 2000


class Listed(NamedTuple):
    root: Path
    folders: list[Folder]
    missed: dict[str, Reason]  # folders, by their full paths

    def note(self, files: Mapping[str, Reason]) -> list[str]:
        """A line on these files and on the folders that were missed, unless there are none."""
        reasons = {path.removeprefix(f"{self.root}/") or "./": why for path, why in {**self.missed, **files}.items()}
        return [describe_left_out(reasons)] if reasons else []


class ProjectFiles:
    """Tools, staging, rules and skills read, list and write through this, so that another view can replace the disk.

    Paths are full ones, and may lie outside the project. Whether they may be touched is the policy's question.
    It keeps one listing, so a later search costs little.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listing, self._lock = self.listing(root, remembers=True), threading.Lock()
        self._is_begun, self._is_wanted = False, threading.Event()

    def resolve(self, name: str | Path) -> Path:
        """The real place of a path that the model named."""
        return real_path(self.root, str(name))

    def label(self, path: Path | str) -> str:
        """How a path is shown: from the project root, where it lies inside."""
        return shown_path(str(path), self.root)

    def exists(self, path: Path) -> bool:
        return os.path.exists(path)  # noqa: PTH110 (Path's tests raise for a name that is too long)

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)  # noqa: PTH113

    def is_dir(self, path: Path) -> bool:
        return os.path.isdir(path)  # noqa: PTH112

    def is_link(self, path: Path) -> bool:
        return os.path.islink(path)  # noqa: PTH114

    def is_writable(self, path: Path) -> bool:
        return os.access(path, os.W_OK)

    def is_other_spelling(self, path: Path, other: Path) -> bool:
        return disk.is_other_spelling(path, other)

    def stat(self, path: Path) -> os.stat_result:
        return path.stat()

    def open(self, path: Path) -> BinaryIO:
        return path.open("rb")

    def read_bytes(self, path: Path) -> bytes:
        return path.read_bytes()

    def state(self, path: Path, leaving: Collection[Path] = ()) -> disk.FileState | None:
        """The file or link at a path, if any, once the paths in `leaving` are gone. Raises EditError for all else."""
        return disk.state_after_removing(path, leaving) if leaving else disk.read_state(path)

    def commit(self, changes: Sequence[FileChange]) -> Journal:
        """All or nothing. Blocks."""
        return commit(changes)

    def recover(self) -> None:
        """Put back the files of a commit that a crash cut short."""
        recover()

    def names_in(self, folder: Path) -> list[str]:
        """Sorted, and ignored ones too. There are none in what is no readable folder."""
        try:
            return sorted(os.listdir(folder))  # noqa: PTH208
        except OSError:
            return []

    def folders_in(self, folder: Path) -> list[str]:
        """Those of `names_in` that are folders, or links to them."""
        return sorted(next(os.walk(folder), ("", [], []))[1])

    def nearest(self, missing: Path) -> Path | None:
        """The neighbour whose name is most like that of a path that does not exist."""
        names = {name.lower(): name for name in self.names_in(missing.parent)[:MAX_NEIGHBOURS]}
        close = difflib.get_close_matches(missing.name.lower(), names, n=1)
        return missing.parent / names[close[0]] if close else None

    def walk(self, start: Path, skipping: Collection[str] = ()) -> Iterator[Folder]:
        """The folders at and under `start` that are not ignored, the shallowest first. Blocks."""
        return self.listing(self.root, skipping).named(start)

    def listing(
        self, folder: Path, skipping: Collection[str] = (), remembers: bool = False, own_files: Sequence[str] = ()
    ) -> Listing:
        """For a caller that keeps one of its own."""
        return Listing(folder, own_files=own_files, skipping=skipping, remembers=remembers)

    def prepare(self) -> None:
        """Make the first listing in the background, while the model thinks. It gives way to the first call."""

        def read_ahead() -> None:
            if not why_not_indexed(self._listing.root):
                for folder in self._list([self._listing.root], self._is_wanted).folders:
                    if self._is_wanted.is_set():
                        break
                    _ = folder.secrets  # which it keeps

        if not self._is_begun:
            self._is_begun = True
            threading.Thread(target=read_ahead, daemon=True).start()

    async def under(self, places: Iterable[Path]) -> Listed:
        """What is in these folders, which may be ignored ones, or lie outside the project."""
        self._is_wanted.set()
        stop = threading.Event()
        try:
            return await asyncio.to_thread(self._list, sorted(set(places)), stop)
        finally:
            stop.set()

    def _list(self, places: list[Path], stop: threading.Event) -> Listed:
        found: dict[str, Folder] = {}
        with self._lock:
            deadline, is_whole = time.monotonic() + MAX_SECONDS, True
            self._listing.refresh()
            for folder in (folder for place in places for folder in self._listing.named(place)):
                found[folder.prefix] = folder
                if stop.is_set() or time.monotonic() > deadline:
                    is_whole = False
                    break
        missed = {prefix: Reason.UNREADABLE for prefix, folder in found.items() if not folder.is_readable}
        if not is_whole:
            due = {f"{folder.prefix}{name}/" for folder in found.values() for name in folder.folders}
            due |= set(map(prefix_of, places))
            missed |= dict.fromkeys(due - found.keys(), Reason.OUT_OF_TIME)
        return Listed(self._listing.root, list(found.values()), missed)
