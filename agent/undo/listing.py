"""Finds the files that a snapshot must look at itself: those for which no git index vouches."""

import os
import re
import shutil
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import rignore

from agent.edits.disk import MAX_FILE_BYTES, FileState
from index.common.errors import WtermError
from index.common.git import Git, GitError

MAX_LOOSE_FILES = 100_000
# In `ls-files -v --stage`: a submodule, or a file whose changes git was told to overlook.
_UNWATCHED = re.compile(rb"\0(?:. (160000)|[a-zS] \d+) [^\t]*\t([^\0]*)")
_INDEXED_SIZE = re.compile(rb"([^\0]*)\0(?:  [^\n]*\n){4}  size: (\d+)[^\n]*\n")


class Indexed(NamedTuple):
    """A file that may differ from its entry in the index."""

    blob: str
    mode: int
    mode_changed: bool


def unignored_files(folder: Path) -> list[str]:
    """Without the help of git. `.gitignore` files count all the same."""
    walk = rignore.walk(
        folder, ignore_hidden=False, require_git=False, read_parents_ignores=False, overrides=["!.git", "!.hg", "!.jj"]
    )
    paths: list[str] = []
    for _ in range(2 * MAX_LOOSE_FILES):  # folders are listed too
        try:
            paths.append(str(next(walk)))
        except StopIteration:
            return paths
        except OSError:  # a folder that we may not read, and so no command of ours either
            continue
    raise WtermError(f"the folder has over {MAX_LOOSE_FILES:,} files outside git")


class WorkTree:
    """A git work tree, compared to a private copy of its index. The copy stays true whatever a command does to git.

    A folder without a repository counts as one with an empty index, since git lists files faster than we can.
    """

    def __init__(self, root: Path, scratch: Path) -> None:
        self._is_plain = not (root / ".git").exists()
        self._git, self._scratch = Git(root, scratch / "empty.git" if self._is_plain else None), scratch
        self._prefix = os.path.join(root, "")  # noqa: PTH118 (for the final slash)
        self._index = scratch / os.urandom(8).hex()
        with suppress(FileNotFoundError):  # its time tells git which entries are too fresh to trust
            shutil.copy2(root / self._git.line("rev-parse", "--git-path", "index"), self._index)
        self._nested: dict[str, WorkTree | None] = {}
        self._unwatched: list[str] | None = None
        self.differing: dict[str, Indexed] = {}

    def loose_files(self) -> list[str]:
        with ThreadPoolExecutor(2) as pool:
            changed = pool.submit(self._names, "diff-files", "-z", "--raw", "--no-renames", "--ignore-submodules=all")
            untracked = pool.submit(self._names, "ls-files", "-z", "--others", "--exclude-standard", "-x.hg", "-x.jj")
            first_look = self._unwatched is None
            if self._unwatched is None:
                entries = _UNWATCHED.findall(b"\0" + self._git.run("ls-files", "-z", "-v", "-s", index=self._index))
                self._unwatched = [os.fsdecode(name + b"/" if submodule else name) for submodule, name in entries]
        self.differing = {}
        for facts, name in zip(changed.result()[::2], changed.result()[1::2], strict=True):
            mode, mode_now, blob, *_ = facts[1:].split()
            self.differing[self._prefix + name] = Indexed(blob, int(mode, 8), mode != mode_now)
        paths = list(self.differing)
        for path in (self._prefix + name for name in self._unwatched + untracked.result()):
            paths += self._files_of_nested(path, first_look) if path.endswith("/") else [path]
        return paths

    def _names(self, *words: str) -> list[str]:
        return self._git.names(*words, index=self._index)

    def _files_of_nested(self, folder: str, first_look: bool) -> list[str]:
        """A repository that appears later, as by `git clone`, is left alone."""
        if self._is_plain:  # here everything is copied
            return unignored_files(Path(folder))
        if first_look and Path(folder, ".git").exists():
            self._nested[folder] = open_work_tree(Path(folder), self._scratch)
        with suppress(GitError):
            if nested := self._nested.get(folder):
                return nested.loose_files()
        return []

    def take_removed_repositories(self) -> list[Path]:
        """Nested ones that have gone, and with them the only copy of their clean files."""
        removed = [folder for folder in self._nested if not Path(folder).exists()]
        self._nested = {folder: tree for folder, tree in self._nested.items() if folder not in removed}
        return list(map(Path, removed))

    def as_indexed(self, skipping: Container[str], budget: int) -> dict[str, tuple[Indexed, FileState | None]]:
        """What the files that now differ held before; None where git cannot give those very bytes."""
        wanted = {path: entry for path, entry in self.differing.items() if path not in skipping}
        found: dict[str, tuple[Indexed, FileState | None]] = {}
        if wanted:
            blobs = self._git.blobs((entry.blob for entry in wanted.values()), MAX_FILE_BYTES, budget)
            narrowed = list(wanted) if len(wanted) < 50 else []
            listing = self._git.run("ls-files", "-z", "--debug", "--", *narrowed, index=self._index)
            sizes = {self._prefix + os.fsdecode(name): int(size) for name, size in _INDEXED_SIZE.findall(listing)}
            for path, entry in wanted.items():
                content = _checked_out(blobs.get(entry.blob), sizes.get(path))
                found[path] = entry, None if content is None else FileState(content, entry.mode)
        for nested in filter(None, self._nested.values()):
            with suppress(GitError):
                found |= nested.as_indexed(skipping, budget)
        return found


def _checked_out(blob: bytes | None, size: int | None) -> bytes | None:
    """The index has the size on disk, which shows whether git changed the line endings or ran a filter."""
    if blob is None or len(blob) == size:
        return blob
    with_returns = blob.replace(b"\n", b"\r\n")
    return with_returns if len(with_returns) == size else None


def open_work_tree(root: Path, scratch: Path) -> WorkTree | None:
    with suppress(GitError):
        return WorkTree(root, scratch)
    return None
