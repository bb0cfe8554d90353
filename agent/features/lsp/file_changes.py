"""Notices the files that commands or the user changed, since servers leave watching to their client."""

import asyncio
import stat
import threading
import time
from collections.abc import Collection
from pathlib import Path

from agent.changes.files import ProjectFiles
from agent.features.lsp.known_servers import ServerKind
from common.listing import DEPENDENCIES

CREATED, CHANGED, DELETED = 1, 2, 3

_SLOW_SCAN_SECONDS, _MANY_FILES = 0.25, 1000
_ALSO_WATCHED = ("go.sum", "Cargo.lock", "uv.lock", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "pubspec.lock")


class ChangeScanner:
    """Compares stamps when asked. A watcher would cost a handle for each folder, and could lag behind a write."""

    def __init__(self, files: ProjectFiles, folder: Path, kind: ServerKind) -> None:
        self._files, self._folder, self._kind = files, folder, kind
        self._names = {*_ALSO_WATCHED, *(Path(marker).name for marker in kind.root_markers)}
        self._stamps: dict[Path, tuple[int, int]] | None = None
        self._next_scan = 0.0
        self._listing, self._walking = files.listing(folder, DEPENDENCIES, remembers=True), threading.Lock()

    def files(self) -> list[Path]:
        return [path for path in self._stamps or () if self._kind.handles(path)]

    async def changes(self, suspects: Collection[Path]) -> dict[Path, int]:
        """What differs from the last look. In a project that is slow to scan, most looks are at the suspects alone."""
        old, started = self._stamps, time.monotonic()
        if started < self._next_scan and old is not None:
            above = {folder for path in suspects for folder in path.parents if folder.is_relative_to(self._folder)}
            looked_at = {path: self._stamp(path) for path in {*suspects, *above}}
            new = {path: stamp for path, stamp in (old | looked_at).items() if stamp}
        else:
            new = await asyncio.to_thread(self._scan, {*suspects, *(old or ())})
            seconds = time.monotonic() - started
            self._next_scan = started + 20 * seconds if seconds > _SLOW_SCAN_SECONDS and len(new) > _MANY_FILES else 0
        self._stamps = new
        differing = {path for path, _ in new.items() ^ old.items()} if old is not None else ()
        return {path: DELETED if path not in new else CHANGED if path in (old or ()) else CREATED for path in differing}

    def _scan(self, also: set[Path]) -> dict[Path, tuple[int, int]]:
        return {path: stamp for path in {*also, *self._walk()} if (stamp := self._stamp(path))}

    def _walk(self) -> list[Path]:
        with self._walking:  # a look that was cancelled may still be at it
            self._listing.refresh()
            hidden_from = len(self._listing.prefix) - 1  # servers pass over dot folders, such as `.venv`
            folders = [folder for folder in self._listing.walk() if "/." not in folder.prefix[hidden_from:]]
        paths = (Path(folder.prefix, name) for folder in folders for name in (*folder.files, *folder.links))
        handled = [path for path in paths if self._kind.handles(path) or path.name in self._names]
        return [*(Path(folder.prefix) for folder in folders), *handled]

    def _stamp(self, path: Path) -> tuple[int, int] | None:
        try:
            found = self._files.stat(path)
        except OSError:
            return None
        # Of a folder, only its coming and going matters.
        return (0, 0) if stat.S_ISDIR(found.st_mode) else (found.st_ctime_ns, found.st_size)
