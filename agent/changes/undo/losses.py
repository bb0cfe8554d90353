"""What a command destroyed beyond undo's reach, and which files may be all that is left of it."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from agent.changes.undo.copies import file_times, is_earlier
from agent.changes.undo.mentions import Mentions, Statement, with_folders
from agent.changes.undo.store import ABSENT, NOT_KEPT, Step, Version
from agent.protocol.diffs import shown_path
from common.ignored_files import is_disposable, is_generated


class Losses:
    """`unlisted` are the ignored folders and files that the snapshot passed over."""

    def __init__(
        self, root: Path, since: int, commands: Sequence[Mentions], unlisted: Collection[str], steps: Sequence[Step]
    ) -> None:
        self._root, self._since, self._commands, self._unlisted = root, since, commands, set(unlisted)
        recorded = {str(step.path) for step in steps}
        named = {path: was for one in commands for path, was in one.found.items() if path not in recorded}
        gone = {path for path in named if not os.path.lexists(path)}
        removed = {path for path in gone if self._is_unrecorded(path)}
        removed |= {path for path in unlisted if self._is_missed(path, gone) and not os.path.lexists(path)}
        self.steps = [
            Step(Path(path), Version(NOT_KEPT, 0), ABSENT, why_left="undo keeps no copy of it")
            for path in sorted(removed)
            if removed.isdisjoint(with_folders(path)[1:])
        ]
        self._lost = [str(s.path) for s in (*steps, *self.steps) if s.before.digest == NOT_KEPT and s.after == ABSENT]
        self._overwritten = {
            size: path
            for path, (size, time) in named.items()
            if size and Path(path).is_file() and self._is_unrecorded(path) and file_times(Path(path))[0] != time
        }
        self._restorable = {step.before.digest for step in steps if not step.why_left and step.before.digest}
        self._flow = _Flow([one for command in commands for one in command.statements], self._lost, root)

    def why_kept(self, step: Step) -> str:
        """For one of the commands' own steps."""
        if step.after.digest in (None, step.before.digest) or step.after.digest in self._restorable:
            return ""
        if self._flow.sources and self._flow.may_reach(str(step.path), is_new=step.before == ABSENT):
            return self._left_of(self._flow.sources)
        modified, changed = file_times(step.path)
        if is_earlier(changed if any(one.copies_file_times for one in self._commands) else modified, self._since):
            return "it is older than the command, so it may have been moved here"
        return self._why_a_backup(step)

    def among_earlier(self, statements: Sequence[Statement], steps: dict[int, Step]) -> dict[int, str]:
        """The results of earlier commands that are to be kept from now on, as after `cp ~/a .` and then `rm ~/a`."""
        sources = [*self._lost, *self._overwritten.values()]
        flow = _Flow(
            [*statements, *(one for command in self._commands for one in command.statements)], sources, self._root
        )
        made = {at: step for at, step in steps.items() if step.doubt and step.after.digest and not step.why_left}
        reached = {at: step for at, step in made.items() if flow.reaches(str(step.path))}
        why = self._left_of(self._lost) if self._lost else ""
        return {at: reason for at, step in reached.items() if (reason := self._why_a_backup(step) or why)}

    def __bool__(self) -> bool:
        return bool(self._lost or self._overwritten)

    def _why_a_backup(self, step: Step) -> str:
        source = self._overwritten and step.path.is_file() and self._overwritten.get(step.path.stat().st_size)
        return self._left_of([source]) if source else ""

    def _left_of(self, sources: Sequence[str]) -> str:
        return f"it may be all that is left of {shown_path(sources[0], self._root)}{' and others' * bool(sources[1:])}"

    def _is_unrecorded(self, path: str) -> bool:
        if not Path(path).is_relative_to(self._root):
            return True
        return is_generated(shown_path(path, self._root)) or not self._unlisted.isdisjoint(with_folders(path))

    def _is_missed(self, unlisted: str, named: set[str]) -> bool:
        """Build tools remove their own output all the time."""
        name = f"{unlisted.rpartition('/')[2]}/"
        return not is_generated(name) or not (is_disposable(name) or named.isdisjoint(with_folders(unlisted)))


class _Flow:
    """Where the content of lost files may have gone, by the statements that name them."""

    def __init__(self, statements: Sequence[Statement], lost: Sequence[str], root: Path) -> None:
        self._everywhere = everywhere = set(with_folders(str(root)))  # `.` in two statements does not connect them
        using = [one for one in statements if not one.only_removes]
        removed = {path for one in statements if one.only_removes for path in one.paths}
        self._used = {path for one in using for path in one.paths} - everywhere
        above_used = {folder for path in self._used for folder in with_folders(path)}
        traced = {path for path in lost if path in above_used or not self._used.isdisjoint(with_folders(path))}
        # What was only thrown away is the source of nothing.
        self.sources = [path for path in lost if path in traced or removed.isdisjoint(with_folders(path))]
        self._is_traced = len(traced) == len(self.sources)
        self._reached = set(traced)
        above = {folder for path in traced for folder in with_folders(path)}
        for one in using if traced else ():
            is_inside = any(not traced.isdisjoint(with_folders(path)) for path in one.paths)
            is_derived = any(path.rpartition(".")[0] in self._reached for path in one.paths)
            if (
                one.has_unknowns
                or is_inside
                or is_derived
                or not (one.paths - everywhere).isdisjoint(above | self._reached)
            ):
                self._reached |= one.paths

    def reaches(self, path: str) -> bool:
        """By name, or by that of its folder, or as `a.gz` is named after `a`."""
        if path in self._used:
            return path in self._reached
        return not self._reached.isdisjoint({path.rpartition(".")[0], *with_folders(path)} - self._everywhere)

    def may_reach(self, path: str, is_new: bool) -> bool:
        """A file that no statement accounts for may have come from anywhere."""
        is_open = is_new or not self._reached.isdisjoint(self._everywhere)
        return not self._is_traced or self.reaches(path) or (is_open and path not in self._used)
