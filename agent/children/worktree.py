"""A git worktree that starts as a copy of the user's files, and whose changes come back as one change set.

Everything here blocks: call it from a thread.
"""

import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

from agent.edits.changes import ChangeSet, FileChange
from agent.edits.disk import read_state
from index.common.errors import WtermError
from index.common.folders import cache_dir, private
from index.common.secret_files import is_secret

# No hook, filter or monitor of the repository's runs: nobody has approved one.
_GIT = ("git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")


class Worktree:
    def __init__(self, root: Path) -> None:
        self._root = root
        if not (root / ".git").exists() or _git(root, "rev-parse", "--verify", "-q", "HEAD", check=False).returncode:
            raise WtermError("A worktree needs a git repository with at least one commit.")
        self.path = Path(tempfile.mkdtemp(dir=private(cache_dir() / "worktrees"), prefix=f"{root.name}-")).resolve()
        try:
            _git(root, "worktree", "add", "--detach", "--no-checkout", str(self.path))
            _git(self.path, "read-tree", "HEAD")
            for name in _files(root):  # copied, so that the child sees uncommitted work too
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(root / name, self.path / name, follow_symlinks=False)
            self._base = self._blobs(store=True)
        except BaseException:
            self.remove()
            raise

    def changes(self, title: str) -> ChangeSet:
        """What the child did, merged with what has happened to the user's files meanwhile."""
        now = self._blobs(store=False)
        names = sorted(name for name in {*now, *self._base} if now.get(name) != self._base.get(name))
        changes = [self._change(name) for name in names]
        return ChangeSet(title, tuple(change for change in changes if change.before != change.after))

    def remove(self) -> None:
        _git(self._root, "worktree", "remove", "--force", "--force", str(self.path), check=False)
        shutil.rmtree(self.path, ignore_errors=True)

    def _blobs(self, store: bool) -> dict[str, str]:
        names = [name for name in _files(self.path) if not (self.path / name).is_symlink() and "\n" not in name]
        listing = os.fsencode("".join(f"./{name}\n" for name in names))
        hashed = _git(
            self.path, "hash-object", *(["-w"] if store else []), "--no-filters", "--stdin-paths", input=listing
        )
        return dict(zip(names, hashed.stdout.decode().split(), strict=True))

    def _change(self, name: str) -> FileChange:
        target = (self._root / name).resolve()
        base = _git(self.path, "cat-file", "blob", self._base[name]).stdout if name in self._base else None
        theirs, ours = read_state(self.path / name), read_state(target)
        before, after = ours.content if ours else None, theirs.content if theirs else None
        if before not in (base, after) and after != base:
            after = _merged(name, before, base, after)
        mode = theirs.mode if theirs and (not ours or theirs.is_link) else 0
        return FileChange(str(target), before, before if after == base else after, mode_after=mode)


def _merged(name: str, ours: bytes | None, base: bytes | None, theirs: bytes | None) -> bytes:
    if ours is not None and base is not None and theirs is not None:
        with tempfile.TemporaryDirectory() as folder:
            for side, content in {"ours": ours, "base": base, "theirs": theirs}.items():
                Path(folder, side).write_bytes(content)
            merge = _git(Path(folder), "merge-file", "-p", "ours", "base", "theirs", check=False)
        if merge.returncode == 0:
            return merge.stdout
    raise WtermError(f"Its change to {name} conflicts with one made here meanwhile.")


def _files(folder: Path) -> list[str]:
    listed = os.fsdecode(_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout)
    present = [name for name in dict.fromkeys(listed.split("\0")) if name and os.path.lexists(folder / name)]
    kinds = (stat.S_IFREG, stat.S_IFLNK)
    return [name for name in present if stat.S_IFMT((folder / name).lstat().st_mode) in kinds and not is_secret(name)]


def _git(folder: Path, *words: str, input: bytes = b"", check: bool = True) -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run([*_GIT, *words], cwd=folder, input=input, capture_output=True)
    if check and done.returncode:
        raise WtermError(f"git {words[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done
