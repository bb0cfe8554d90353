"""The ignored files that people write themselves, such as `.env` or notes, as against dependencies and build output."""

import os
import re
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from common.git import Git, GitError

MAX_FOLDER_FILES = 500  # an ignored folder with more is taken for a program's output
MAX_IGNORED_FILES = 5000

_DISPOSABLE_FOLDER = re.compile(  # dependencies and caches
    r"""node_modules | bower_components | jspm_packages | vendor | site-packages | \.?venv | Pods | Carthage | _?deps
      | __pycache__ | .*\.egg-info | \..*cache | zig-cache | \.(git|hg|jj|svn|tox|nox|eggs|hypothesis|gradle|terraform)
      | \.(direnv|next|nuxt|svelte-kit|turbo|angular|yarn|pnpm-store|dart_tool|stack-work|pixi)""",
    re.VERBOSE,
)
_CACHE_FOLDER = re.compile(r"__pycache__|\..*cache|zig-cache|\.(hypothesis|turbo|vite|vite-temp|gradle)")
_CACHE_FILE = re.compile(r".*\.(py[co]|tsbuildinfo)|\.(DS_Store|coverage(\..+\.\d+.*)?|eslintcache)", re.DOTALL)
_BUILD_FOLDER = re.compile(r"[._]?build|dist|target|obj|DerivedData|cmake-build-.*|zig-out|htmlcov|coverage|\.output")
_GENERATED_FILE = re.compile(
    r".*\.(py[co]|o|obj|a|so|dylib|class|rlib|beam|tsbuildinfo|sw[op])|\.(DS_Store|coverage|eslintcache)", re.DOTALL
)
_MARKS_OF_GENERATED = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "conda-meta", ".git"})


class Ignored(NamedTuple):
    """Paths from the root."""

    files: list[str]
    passed_over: list[str]  # ignored folders whose files are not listed, and files past the limit


def ignored_files(root: Path) -> Ignored:
    """Also where there is no repository: `.gitignore` files count all the same. Blocks."""
    with suppress(GitError), tempfile.TemporaryDirectory() as scratch:
        return ignored_in(Git(root, None if (root / ".git").exists() else Path(scratch)))
    return Ignored([], [])


def ignored_in(git: Git, index: Path | None = None) -> Ignored:
    names = git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", index=index)
    files = dict.fromkeys(name for name in names if not name.endswith("/") and not is_generated(name))
    passed_over = []
    for folder in (name.removesuffix("/") for name in names if name.endswith("/")):
        inside = None if is_generated(f"{folder}/") else _files_under(git.root, folder)
        files |= dict.fromkeys(inside or ())
        passed_over += [folder] if inside is None else []
    nearest_first = sorted(files, key=lambda name: name.count("/"))
    return Ignored(nearest_first[:MAX_IGNORED_FILES], passed_over + nearest_first[MAX_IGNORED_FILES:])


def is_generated(name: str) -> bool:
    """Whether an ignored path, from the root, is a dependency or build output by its name alone."""
    return any(map(_BUILD_FOLDER.fullmatch, name.split("/")[:-1])) or is_disposable(name)


def is_disposable(name: str) -> bool:
    """Whether it is a dependency or a cache, which nobody would miss. A folder's name ends with a slash."""
    *folders, file = name.split("/")
    return any(map(_DISPOSABLE_FOLDER.fullmatch, folders)) or bool(_GENERATED_FILE.fullmatch(file))


def is_cache(name: str) -> bool:
    """Whether it is made again unasked whenever it is missing. A folder's name ends with a slash."""
    *folders, file = name.split("/")
    return any(map(_CACHE_FOLDER.fullmatch, folders)) or bool(_CACHE_FILE.fullmatch(file))


def is_dependency_folder(folder: Path) -> bool:
    """Whether it holds installed packages, be it ignored or not."""
    return folder.name == "node_modules" or any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))  # noqa: PTH110


def _files_under(root: Path, top: str) -> list[str] | None:
    """None for a folder that a program made, or that holds too much."""
    found, folders, room = list[str](), [top], MAX_FOLDER_FILES
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(root / folder) as listing:
            entries = list(islice(listing, room + 1))
            if any(entry.name in _MARKS_OF_GENERATED for entry in entries):
                if folder == top:
                    return None
                continue
            if (room := room - len(entries)) < 0:
                return None
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if not is_generated(f"{entry.name}/" if is_folder else entry.name):
                    (folders if is_folder else found).append(f"{folder}/{entry.name}")
    return found
