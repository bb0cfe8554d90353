"""Finds the files in which people write rules for agents."""

import itertools
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import rignore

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


def deeper_folders(starts: Iterable[Path]) -> set[Path]:
    """Unignored folders near these that hold rules."""
    folders = set()
    for start in starts:
        with suppress(OSError):
            paths = rignore.walk(start, max_depth=SCAN_DEPTH + 1, require_git=False)
            names = (*_NAMES, _FALLBACK)
            folders |= {path.parent for path in itertools.islice(paths, SCAN_FILES) if path.name.lower() in names}
    return folders
