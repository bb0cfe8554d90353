"""A git worktree that starts as a copy of the user's files, and whose changes come back as one change set.

Everything here blocks: call it from a thread.
"""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from agent.changes.disk import MAX_FILE_BYTES, FileState, change_between, read_content
from agent.changes.files import ProjectFiles
from agent.changes.merge import Conflict, merged
from agent.protocol.changes import ChangeSet, EditError, FileChange
from common.errors import WtermError
from common.folders import cache_dir, private
from common.git import Git, GitError
from common.ignored_files import is_disposable
from common.secret_files import is_secret


class _Entry(NamedTuple):
    mode: int
    blob: str | bytes  # for a link, its target


class Work(NamedTuple):
    changes: ChangeSet
    left_behind: list[str]  # what no change set carries, each with the reason


class Worktree:
    def __init__(self, project: ProjectFiles) -> None:
        self._project, root = project, project.root
        self._origin = Git(root)
        try:
            self._origin.run("rev-parse", "--verify", "HEAD")
        except GitError:
            raise WtermError("A worktree needs a git repository with at least one commit.") from None
        self.path = Path(tempfile.mkdtemp(dir=private(cache_dir() / "worktrees"), prefix=f"{root.name}-")).resolve()
        try:
            self._origin.run("worktree", "add", "--detach", "--no-checkout", str(self.path))
            self._git = Git(self.path)
            self._git.run("read-tree", "HEAD")
            # Copied, so that the child sees uncommitted work too.
            names = [name for name in _listed(self._origin) if _is_file(root / name) and not is_secret(name)]
            for name in names:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(root / name, self.path / name, follow_symlinks=False)
            self._base = self._entries(names, "-w")
        except BaseException:
            self.remove()
            raise

    def has_work(self) -> bool:
        with suppress(GitError, OSError):
            return any(self._differences())
        return True

    def work(self, title: str) -> Work:
        """What the child did, merged with what has happened to the user's files meanwhile."""
        changed, left_behind = self._differences()
        leaving = {self._origin.root / name for name in changed if not _is_file(self.path / name)}
        changes = [self._change(name, leaving) for name in changed]
        real = (one for one in changes if (one.before, one.mode_before) != (one.after, one.mode_after))
        return Work(ChangeSet(title, tuple(real)), left_behind)

    def remove(self) -> None:
        with suppress(GitError):
            self._origin.run("worktree", "remove", "--force", "--force", str(self.path))
        shutil.rmtree(self.path, ignore_errors=True)

    def _differences(self) -> tuple[list[str], list[str]]:
        listed = dict.fromkeys([*self._base, *_listed(self._git)])  # a new ignore rule hides none that it was given
        now = self._entries([name for name in listed if _is_file(self.path / name)])
        changed = sorted(name for name in {*now, *self._base} if now.get(name) != self._base.get(name))
        reasons = {name: "too large" for name in changed if _size(self.path / name) > MAX_FILE_BYTES}
        reasons |= {name: "may hold secrets" for name in changed if is_secret(name)}
        reasons |= {name: "a repository" for name in listed if (self.path / name / ".git").exists()}
        for name in self._git.names("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
            if not is_disposable(name) and not name.startswith(tuple(one for one in reasons if one.endswith("/"))):
                reasons |= {name: "ignored by git"} if self._holds_work(name) else {}
        return [name for name in changed if name not in reasons], [f"{name} ({why})" for name, why in reasons.items()]

    def _holds_work(self, name: str) -> bool:
        """Whether an ignored path is, or holds, more than caches and what the child was given."""
        place = self.path / name
        if (place / "CACHEDIR.TAG").exists() or (place / "pyvenv.cfg").exists():
            return False
        files = (str(path.relative_to(self.path)) for path in chain([place], place.rglob("*")) if _is_file(path))
        return any(one not in self._base and not is_disposable(one) for one in files)

    def _entries(self, names: list[str], *options: str) -> dict[str, _Entry]:
        modes = {name: (self.path / name).lstat().st_mode for name in names}
        files = [name for name in names if stat.S_ISREG(modes[name])]
        listing = b"".join(_quoted(name) + b"\n" for name in files)
        hashes = self._git.run("hash-object", *options, "--no-filters", "--stdin-paths", feed=listing).decode().split()
        blobs = dict(zip(files, hashes, strict=True))
        return {
            name: _Entry(mode, blobs.get(name) or read_content(bytes(self.path / name), mode))
            for name, mode in modes.items()
        }

    def _change(self, name: str, leaving: set[Path]) -> FileChange:
        target, base, theirs = self._origin.root / name, None, None
        if entry := self._base.get(name):
            content = self._git.run("cat-file", "blob", entry.blob) if isinstance(entry.blob, str) else entry.blob
            base = FileState(content, entry.mode)
        if _is_file(path := self.path / name):
            theirs = FileState(read_content(bytes(path), mode := path.lstat().st_mode), mode)
            if theirs.is_link and Path(os.fsdecode(theirs.content)).is_relative_to(self.path):
                theirs = FileState(theirs.content.replace(bytes(self.path), bytes(self._origin.root), 1), mode)
        try:
            ours = self._project.state(target, leaving)
            return change_between(target, ours, merged(base, ours, theirs))
        except (Conflict, EditError) as conflict:
            raise WtermError(f"Its change to {name} conflicts with one made here meanwhile: {conflict}.") from None


def _listed(git: Git) -> list[str]:
    return list(dict.fromkeys(git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")))


def _is_file(path: Path) -> bool:
    """Or a link, and not beyond one."""
    return (path.is_symlink() or path.is_file()) and path.parent.resolve() == path.parent


def _size(path: Path) -> int:
    return path.lstat().st_size if _is_file(path) else 0


def _quoted(name: str) -> bytes:
    return b'"' + os.fsencode(name).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n") + b'"'
