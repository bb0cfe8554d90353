"""Finds what the sandbox must protect in a folder. A later look reads only the folders that have changed."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agent.policy.places import PACKAGE_FOLDERS, leads_to_folder
from common.errors import WtermError
from common.secret_files import is_secret, is_secret_project_file
from common.stamps import is_settled, stamp_of

MAX_SECONDS = 20
MAX_MOUNTS = 2_000


class Protected(NamedTuple):
    secrets: list[Path]
    repositories: list[Path]  # each `.git`


class _Folder(NamedTuple):
    stamp: int
    found: Protected
    folders: list[str]


class Survey:
    def __init__(self) -> None:
        self._known: dict[str, _Folder] = {}

    def protected_in(self, top: Path, deep: bool = True) -> Protected:
        """Blocks."""
        protected, pending, deadline = Protected([], []), [str(top)], time.monotonic() + MAX_SECONDS
        while pending:
            with suppress(OSError):
                folder = self._look_at(pending.pop())
                pending += folder.folders * deep
                protected.secrets.extend(folder.found.secrets)
                protected.repositories.extend(folder.found.repositories)
            if time.monotonic() > deadline or sum(map(len, protected)) > MAX_MOUNTS:
                raise WtermError(f"{top} is too large for its secret files to be hidden. Set outside_sandbox.")
        return protected

    def _look_at(self, path: str) -> _Folder:
        now, status = time.time_ns(), os.stat(path)  # noqa: PTH116 (a Path for each folder is slow)
        if (known := self._known.get(path)) and known.stamp == stamp_of(status):
            return known
        folder = _Folder(stamp_of(status), Protected([], []), [])
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.name == ".git":
                    folder.found.repositories.append(Path(entry.path))
                elif is_secret(f"{entry.path}/file") if leads_to_folder(entry) else is_secret_project_file(entry.path):
                    folder.found.secrets.append(Path(entry.path))
                elif entry.is_dir(follow_symlinks=False) and entry.name not in PACKAGE_FOLDERS:
                    folder.folders.append(entry.path)
        if is_settled(status, now):
            self._known[path] = folder
        return folder
