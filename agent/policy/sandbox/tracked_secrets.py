"""Lets git tell the truth about tracked files that the sandbox hides.

Git would take a hidden file for a changed or deleted one. So it gets a copy of its index, in which each unchanged file
is marked as such and never opened. A changed file gets a stand-in, whose new lines are masked.
"""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from common.git import Git, GitError
from common.project import git_root, project_key

MAX_TEXT_BYTES = 1_000_000


def stand_ins(
    hidden: Iterable[Path], folder: Path, mask: Callable[[str], str], at: Callable[[Path], Path], in_draft: bool
) -> dict[Path, Path]:
    """Which file, made in `folder`, to show in place of which. `at` finds a path as the command sees it."""
    # With the first, `git stash` and `git reset` leave the file alone. With the second, `git grep` still finds it.
    mark = "--skip-worktree" if in_draft else "--assume-unchanged"
    by_repository = defaultdict(list)
    for path in hidden:
        if root := git_root(path.parent):
            by_repository[root].append(str(path.relative_to(root)))
    shown: dict[Path, Path] = {}
    for root, names in by_repository.items():
        with suppress(GitError, OSError):  # then the command's git cannot use this repository either
            shown |= _in_repository(Git(root), names, folder, mask, at, mark)
    return shown


def _in_repository(
    git: Git, names: list[str], folder: Path, mask: Callable[[str], str], at: Callable[[Path], Path], mark: str
) -> dict[Path, Path]:
    entries = (line.partition("\t") for line in git.names("ls-files", "-z", "--stage", "--", *names))
    blobs = {name: facts.split()[1] for facts, _, name in entries}
    if not blobs:
        return {}
    changed = set(git.names("ls-files", "-z", "--modified", "--", *names))
    index = (git.root / git.line("rev-parse", "--git-path", "index")).resolve()
    shown = {}
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        copy = Path(shutil.copy2(at(index), scratch))
        unchanged = b"".join(os.fsencode(name) + b"\0" for name in blobs.keys() - changed)
        git.run("update-index", "--no-split-index", mark, "-z", "--stdin", index=copy, feed=unchanged)
        shown[index] = copy.replace(folder / project_key(index))
        staged = git.blobs((blobs[name] for name in changed), MAX_TEXT_BYTES, 20 * MAX_TEXT_BYTES)
        for name in changed:
            if (path := git.root / name).is_file() and not path.is_symlink() and at(path).is_file():
                copy.write_bytes(_masked(path, staged.get(blobs[name], b""), mask))
                shutil.copymode(path, copy)
                shown[path] = copy.replace(folder / project_key(path))
    return shown


def _masked(path: Path, staged: bytes, mask: Callable[[str], str]) -> bytes:
    """Lines that git has stay as they are, or its diff would show them as changed."""
    with path.open("rb") as file:
        content = file.read(MAX_TEXT_BYTES + 1)
    if content == staged:  # only its mode has changed
        return content
    if b"\0" in content or len(content) > MAX_TEXT_BYTES:
        return b"\0"
    known = set(staged.split(b"\n"))
    masked = mask(content.decode(errors="replace")).encode().split(b"\n")
    return b"\n".join(line if line in known else safe for line, safe in zip(content.split(b"\n"), masked, strict=True))
