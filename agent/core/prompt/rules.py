"""Finds the files in which people write rules for agents."""

import os
from contextlib import suppress
from pathlib import Path

from common.listing import DEPENDENCIES, Listing

SCAN_DEPTH = 3
SCAN_FILES = 5_000

_NAMES = ("warp.md", "agents.md")
_FALLBACK = "claude.md"


def rule_files(folder: Path) -> list[Path]:
    """One folder's, in the order in which they are read."""
    found: dict[str, Path] = {}
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):  # noqa: PTH208
            if name.lower() in (*_NAMES, _FALLBACK):
                found.setdefault(name.lower(), folder / name)
    chosen = [found[name] for name in _NAMES if name in found] or list(found.values())
    return list({os.path.realpath(path): path for path in chosen}.values())


def standing_rules(root: Path) -> list[Path]:
    """The user's own, then the project root's."""
    own = [path for path in rule_files(Path.home() / ".agents") if path.name.lower() == "agents.md"]
    return own + rule_files(root)


def folders_down_to(root: Path, cwd: Path) -> list[Path]:
    return [folder for folder in reversed((cwd, *cwd.parents)) if root in folder.parents]


def deeper_folders(root: Path, cwd: Path) -> set[Path]:
    """The project's folders that hold rules, near its root or near `cwd`."""
    listing, folders = Listing(root, skipping=DEPENDENCIES), set()
    for start in {root, cwd if root in cwd.parents else root}:
        room = SCAN_FILES
        for folder in listing.named(start):
            if room <= 0 or len(Path(folder.prefix).parts) - len(start.parts) > SCAN_DEPTH:
                break
            names = [*folder.files, *folder.links]
            room -= len(names) + 1
            if any(name.lower() in (*_NAMES, _FALLBACK) for name in names):
                folders.add(Path(folder.prefix))
    return folders
