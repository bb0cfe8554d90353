"""The project as it was before a command, and from that, what the command did.

Git already holds every file that matches its index, so only the others are copied, and each only when it changes.
"""

import os
import stat
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

from agent.edits.changes import EditError
from agent.edits.disk import read_state
from agent.undo.listing import MAX_LOOSE_FILES, Indexed, open_work_tree, unignored_files
from agent.undo.store import ABSENT, NOT_KEPT, Checkpoints, Step, Version, checkpoint_folder, checkpoints
from index.common.errors import WtermError

MAX_COPIED_BYTES = 300_000_000  # by one look at the project
_CLOCK_SLACK = 2_000_000_000  # nanoseconds; the coarsest file times


class _Seen(NamedTuple):
    stamp: str
    version: Version


_NOTHING = _Seen("", ABSENT)


class Snapshot:
    def __init__(self, root: Path) -> None:
        if Path.home().resolve().is_relative_to(root):
            raise WtermError("this folder holds your whole home directory")
        self._root, self._started = root, time.time_ns()
        self._scratch = tempfile.TemporaryDirectory(dir=checkpoint_folder(), prefix="snapshot-")
        self._tree = open_work_tree(root, Path(self._scratch.name))
        paths = self._loose_files()
        with checkpoints(root) as store:
            self._before, self._last_step = _look_at(store, paths), store.last_step()

    def close(self) -> None:
        self._scratch.cleanup()

    def steps(self, command: str) -> list[Step]:
        """What differs now. The content of both sides is in the store from here on."""
        paths = self._loose_files() | self._before.keys()
        indexed = self._tree.as_indexed(set(self._before), MAX_COPIED_BYTES) if self._tree else {}
        with checkpoints(self._root) as store:
            after = _look_at(store, paths)
            before = dict(self._before)
            for path, (entry, state) in indexed.items():
                digest = store.keep(state).digest if state else NOT_KEPT
                before[path] = _Seen("", Version(digest, _mode_before(entry, after[path].version.mode)))
            pairs = ((path, before.get(path, _NOTHING), after[path]) for path in sorted(paths))
            steps = [Step(Path(path), old.version, new.version) for path, old, new in pairs if _differ(old, new)]
            edited = store.edited_since(self._last_step)  # meanwhile, by another agent or by an undo
            steps = self._without_uncovered(store, [step for step in steps if edited.get(step.path) != step.after])
        what = f"`{' '.join(command.split())[:60]}`" if command else "a command"
        doubt = f"it changed while {what} ran, so you or another program may have done it"
        return [step._replace(new_folders=len(step.path.parts), doubt=doubt) for step in steps]

    def _loose_files(self) -> set[str]:
        paths = set(self._tree.loose_files() if self._tree else unignored_files(self._root))
        if len(paths) > MAX_LOOSE_FILES * (1 if self._tree else 2):
            raise WtermError(f"the project has over {MAX_LOOSE_FILES:,} files outside git")
        return paths

    def _without_uncovered(self, store: Checkpoints, steps: list[Step]) -> list[Step]:
        """A file that merely stopped being ignored looks new, and undo must not delete it."""
        moved = {step.before.digest for step in steps if step.after == ABSENT}
        new = {step.path for step in steps if step.before == ABSENT and step.after.digest not in moved}
        uncovered = {path for path in new if _changed_at(path) < self._started - _CLOCK_SLACK}
        old_rules = [step for step in steps if step.path.name == ".gitignore" and step.before.digest]
        if new and old_rules:
            replica = Path(self._scratch.name, "replica")
            contents = dict.fromkeys(new, b"") | {
                s.path: rules.content for s in old_rules if (rules := store.load(s.before))
            }
            copies = {path: replica / path.relative_to(self._root) for path in contents}
            for path, copy in copies.items():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(contents[path])
            visible = set(unignored_files(replica))
            uncovered |= {path for path in new if str(copies[path]) not in visible}
        return [step for step in steps if step.path not in uncovered]


def _differ(old: _Seen, new: _Seen) -> bool:
    if NOT_KEPT in (old.version.digest, new.version.digest):
        return old.stamp != new.stamp or old.version.mode != new.version.mode
    return old.version != new.version


def _changed_at(path: Path) -> int:
    return path.lstat().st_ctime_ns if os.path.lexists(path) else 0


def _mode_before(entry: Indexed, mode_now: int) -> int:
    """Git knows only whether a file was a link, and whether it was executable."""
    if not entry.mode_changed:
        return mode_now
    if not stat.S_ISREG(mode_now) or not stat.S_ISREG(entry.mode):
        return entry.mode
    return mode_now | (mode_now & 0o444) >> 2 if entry.mode & 0o100 else mode_now & ~0o111


def _look_at(store: Checkpoints, paths: set[str]) -> dict[str, _Seen]:
    known, learnt, seen = store.known(), {}, {}
    settled, budget = time.time_ns() - _CLOCK_SLACK, MAX_COPIED_BYTES
    is_real = cache(lambda folder: os.path.realpath(folder) == folder)
    for path in paths:
        try:
            found = os.lstat(path)
        except OSError:
            found = None
        if (
            not found
            or stat.S_IFMT(found.st_mode) not in (stat.S_IFREG, stat.S_IFLNK)
            or not is_real(path.rpartition("/")[0])
        ):
            seen[path] = _NOTHING
            continue
        stamp = f"{found.st_mtime_ns} {found.st_ctime_ns} {found.st_size} {found.st_ino}"
        known_stamp, digest = known.pop(os.fsencode(path), ("", NOT_KEPT))
        if known_stamp != stamp:
            digest = _copy(store, path) if found.st_size <= budget else NOT_KEPT
            budget -= found.st_size if digest else 0
            # A file this fresh could change again without its stamp changing, so it is read again next time.
            learnt[os.fsencode(path)] = (stamp if digest and found.st_ctime_ns < settled else "", digest)
        seen[path] = _Seen(stamp, Version(digest, found.st_mode))
    store.update_known(learnt, gone=known)
    return seen


def _copy(store: Checkpoints, path: str) -> bytes:
    try:
        return store.keep(read_state(Path(path))).digest or NOT_KEPT
    except (EditError, OSError):
        return NOT_KEPT
