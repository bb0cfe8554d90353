"""A git worktree that starts as a copy of the user's files, and whose changes come back as one change set.

Everything here blocks: call it from a thread.
"""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from agent.edits.changes import ChangeSet, FileChange
from agent.edits.disk import read_state
from index.common.errors import WtermError
from index.common.folders import cache_dir, private
from index.common.git import Git, GitError
from index.common.secret_files import is_secret


class Worktree:
    def __init__(self, root: Path) -> None:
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
            for name in _files(self._origin):  # copied, so that the child sees uncommitted work too
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(root / name, self.path / name, follow_symlinks=False)
            self._base = self._blobs("-w")
        except BaseException:
            self.remove()
            raise

    def changes(self, title: str) -> ChangeSet:
        """What the child did, merged with what has happened to the user's files meanwhile."""
        now = self._blobs()
        names = sorted(name for name in {*now, *self._base} if now.get(name) != self._base.get(name))
        changes = [self._change(name) for name in names]
        return ChangeSet(title, tuple(change for change in changes if change.before != change.after))

    def remove(self) -> None:
        with suppress(GitError):
            self._origin.run("worktree", "remove", "--force", "--force", str(self.path))
        shutil.rmtree(self.path, ignore_errors=True)

    def _blobs(self, *options: str) -> dict[str, str]:
        names = [name for name in _files(self._git) if not (self.path / name).is_symlink() and "\n" not in name]
        listing = os.fsencode("".join(f"./{name}\n" for name in names))
        hashes = self._git.run("hash-object", *options, "--no-filters", "--stdin-paths", feed=listing)
        return dict(zip(names, hashes.decode().split(), strict=True))

    def _change(self, name: str) -> FileChange:
        target = (self._origin.root / name).resolve()
        base = self._git.run("cat-file", "blob", self._base[name]) if name in self._base else None
        theirs, ours = read_state(self.path / name), read_state(target)
        before, after = ours.content if ours else None, theirs.content if theirs else None
        if after == base:  # only left out of the listing, by a new ignore rule
            after = before
        elif before not in (base, after):
            after = self._merged(name, before, base, after)
        return FileChange(
            str(target), before, after, mode_after=theirs.mode if theirs and (not ours or theirs.is_link) else 0
        )

    def _merged(self, name: str, *sides: bytes | None) -> bytes:
        with tempfile.TemporaryDirectory() as folder, suppress(GitError):
            paths = [Path(folder, str(number)) for number in range(3)]
            for path, content in zip(paths, sides, strict=True):
                if content is not None:  # a missing side makes git fail, as a conflict does
                    path.write_bytes(content)
            return self._git.run("merge-file", "-p", *map(str, paths))
        raise WtermError(f"Its change to {name} conflicts with one made here meanwhile.")


def _files(git: Git) -> list[str]:
    listed = dict.fromkeys(git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
    present = [name for name in listed if os.path.lexists(git.root / name) and not is_secret(name)]
    return [name for name in present if stat.S_IFMT((git.root / name).lstat().st_mode) in (stat.S_IFREG, stat.S_IFLNK)]
