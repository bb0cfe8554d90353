"""The project's files as grep and glob see them. A conversation keeps one listing, so a later call costs little."""

import asyncio
import threading
import time
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from agent.core.context import Context
from common.left_out import Reason, describe_left_out
from common.listing import Folder, Listing, prefix_of
from index.tree.projects import why_not_indexed

MAX_SECONDS = 15


class Listed(NamedTuple):
    root: Path
    folders: list[Folder]
    missed: dict[str, Reason]  # folders, by their full paths

    def note(self, files: Mapping[str, Reason]) -> list[str]:
        """A line on these files and on the folders that were missed, unless there are none."""
        reasons = {path.removeprefix(f"{self.root}/") or "./": why for path, why in {**self.missed, **files}.items()}
        return [describe_left_out(reasons)] if reasons else []


class ProjectFiles:
    def __init__(self, root: Path) -> None:
        self._listing, self._lock = Listing(root, remembers=True), threading.Lock()
        self._is_begun, self._is_wanted = False, threading.Event()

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


def project_files(context: Context) -> ProjectFiles:
    """Use it as `context.service(project_files)`. A child in the same folder shares its parent's."""
    parent = context.parent
    return parent.service(project_files) if parent and parent.root == context.root else ProjectFiles(context.root)


def start_of(base: Path, pattern: str) -> Path | None:
    """The folder under `base` that a pattern spells out before its first wildcard, if there is one."""
    names = list(takewhile(lambda name: not set(name) & set("*?{\\"), pattern.split("/")[:-1]))
    start = base.joinpath(*names)
    return start if ".." not in names and start.is_dir() and start.resolve() == start else None
