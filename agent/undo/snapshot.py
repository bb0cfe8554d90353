"""The project as it was before a command, and from that, what the command did.

Git already holds every file that matches its index, so only the others are copied, and each only when it changes.
"""

import os
import stat
import tempfile
import time
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct

from agent.edits.disk import MAX_FILE_BYTES, FileState, read_content
from agent.undo.listing import MAX_LOOSE_FILES, Indexed, open_work_tree, unignored_files
from agent.undo.store import (
    ABSENT,
    NOT_KEPT,
    Checkpoints,
    Step,
    TurnRecord,
    Version,
    brief,
    checkpoint_folder,
    checkpoints,
)
from index.common.errors import WtermError

MAX_COPIED_BYTES = 300_000_000  # by one look at the project
_CLOCK_SLACK = 2_000_000_000  # nanoseconds; the coarsest file times


class _Seen(Struct, frozen=True, gc=False):  # there is one for each file, so it has to be cheap
    digest: bytes | None
    mode: int
    stamp: str = ""

    @property
    def version(self) -> Version:
        return Version(self.digest, self.mode)


_NOTHING = _Seen(*ABSENT)


class Snapshot:
    def __init__(self, root: Path) -> None:
        if Path.home().resolve().is_relative_to(root):
            raise WtermError("this folder holds your whole home directory")
        self._root, self._taken = root, time.time_ns()
        self._scratch = tempfile.TemporaryDirectory(dir=checkpoint_folder(), prefix="snapshot-")
        self._tree = open_work_tree(root, Path(self._scratch.name))
        paths = self._loose_files()
        with checkpoints(root) as store:
            self._seen, self._last_step = _look_at(store, paths), store.last_step()

    def close(self) -> None:
        self._scratch.cleanup()

    def record(self, turn: TurnRecord, commands: Iterable[str]) -> None:
        """Record what differs now as the work of these commands, and go on from here."""
        if not Path(self._scratch.name).is_dir():  # without its index, git would call every file new
            raise WtermError("the snapshot has been removed")
        names = " or ".join(dict.fromkeys(f"`{brief(command)}`" for command in commands))
        doubt = f"it changed while {names} ran, so you or another program may have done it"
        taken, paths = time.time_ns(), self._loose_files() | self._seen.keys()
        indexed = self._tree.as_indexed(self._seen.keys(), MAX_COPIED_BYTES) if self._tree else {}
        with checkpoints(self._root) as store:
            # What was edited meanwhile, by an agent or an undo, has its own steps.
            edited = {str(path): _Seen(*version) for path, version in store.edited_since(self._last_step).items()}
            now = _look_at(store, paths | {path for path in edited if Path(path).is_relative_to(self._root)})
            before = dict(self._seen)
            for path, (entry, state) in indexed.items():
                digest = store.keep(state).digest if state else NOT_KEPT
                before[path] = _Seen(digest, _mode_before(entry, now[path].mode))
            before |= edited
            changed = sorted(path for path, new in now.items() if _differ(before.get(path, _NOTHING), new))
            steps = [Step(Path(path), before.get(path, _NOTHING).version, now[path].version) for path in changed]
            removed = self._tree.take_removed_repositories() if self._tree else []
            steps += [Step(folder, Version(NOT_KEPT, 0), ABSENT) for folder in removed]
            if steps := self._without_uncovered(store, steps):
                store.record(turn, (step._replace(new_folders=len(step.path.parts), doubt=doubt) for step in steps))
            last_step = store.last_step()
        self._seen, self._last_step, self._taken = now, last_step, taken

    def _loose_files(self) -> set[str]:
        paths = set(self._tree.loose_files() if self._tree else unignored_files(self._root))
        if len(paths) > MAX_LOOSE_FILES * (1 if self._tree else 2):  # without git, folders are listed too
            raise WtermError(f"the project has over {MAX_LOOSE_FILES:,} files outside git")
        return paths

    def _without_uncovered(self, store: Checkpoints, steps: list[Step]) -> list[Step]:
        """A file that merely stopped being ignored looks new, and undo must not delete it."""
        moved = {step.before.digest for step in steps if step.after == ABSENT}
        new = {step.path for step in steps if step.before == ABSENT and step.after.digest not in moved}
        uncovered = {path for path in new if _changed_at(path) < self._taken - _CLOCK_SLACK}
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
    same_content = old.stamp == new.stamp if NOT_KEPT in (old.digest, new.digest) else old.digest == new.digest
    return not same_content or old.mode != new.mode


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
    known, learnt, seen = store.known(), {}, dict.fromkeys(paths, _NOTHING)
    settled, budget = time.time_ns() - _CLOCK_SLACK, MAX_COPIED_BYTES

    @cache
    def is_real(folder: str) -> bool:
        return not folder or (not os.path.islink(folder) and is_real(folder.rpartition("/")[0]))  # noqa: PTH114

    for path in sorted(paths):
        raw = path.encode(errors="surrogateescape")
        try:
            found = os.lstat(raw)
        except OSError:
            continue
        if stat.S_IFMT(found.st_mode) not in (stat.S_IFREG, stat.S_IFLNK) or not is_real(path.rpartition("/")[0]):
            continue
        stamp = f"{found.st_mtime_ns} {found.st_ctime_ns} {found.st_size} {found.st_ino}"
        known_stamp, digest = known.pop(raw, ("", NOT_KEPT))
        if known_stamp != stamp:
            digest = _copy(store, raw, found.st_mode) if found.st_size <= min(budget, MAX_FILE_BYTES) else NOT_KEPT
            budget -= found.st_size if digest else 0
            # A file this fresh could change again without its stamp changing, so it is read again next time.
            learnt[raw] = (stamp if digest and found.st_ctime_ns < settled else "", digest)
        seen[path] = _Seen(digest, found.st_mode, stamp)
    store.update_known(learnt, gone=known)
    return seen


def _copy(store: Checkpoints, path: bytes, mode: int) -> bytes:
    try:
        return store.keep(FileState(read_content(path, mode), mode)).digest or NOT_KEPT
    except OSError:
        return NOT_KEPT
