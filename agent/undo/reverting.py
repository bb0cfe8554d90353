"""Plans the way back from recorded turns, and takes it. An undo is recorded like a turn: reverting that is redo."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agent.conversations.store import new_id
from agent.edits.changes import ChangeSet, EditError, FileChange
from agent.edits.commit import Journal, commit, recover
from agent.edits.diffs import shown_path
from agent.edits.disk import state_after_removing
from agent.edits.review import Finding, Review
from agent.undo.merging import Conflict, without_change
from agent.undo.store import ABSENT, NO_CONVERSATION, NOT_KEPT, Checkpoints, Step, TurnRecord, checkpoints
from index.common.errors import WtermError

_MOST_NAMED, _MOST_CONFLICTS = 5, 50
_NO_COPY = "there is no copy of it (it is too large, or a repository, or git keeps it through a filter)"


def steps_of(store: Checkpoints, journal: Journal) -> Iterator[Step]:
    new_folders = set(journal.new_folders)
    for write in journal.writes:
        after = store.keep(write.after)
        if write.after:  # the umask had a say in its mode
            after = after._replace(mode=write.path.lstat().st_mode)
        made = sum(bytes(folder) in new_folders for folder in write.path.parents)
        yield Step(write.path, store.keep(write.before), after, made)


def last_turn(root: Path, *, undone: bool = False, preferring: Collection[str] = ()) -> TurnRecord:
    """The turn to undo, or the undo to redo. A preferred one comes before those of other conversations."""
    with checkpoints(root) as store:
        turns = [turn for turn in store.open_turns() if turn.is_undo == undone]
    if not turns:
        raise WtermError(f"There is nothing to {'redo' if undone else 'undo'} in this project.")
    own = next((turn for turn in turns if turn.id in preferring or turn.conversation in preferring), turns[0])
    return next(turn for turn in turns if turn is own or turn.conversation == NO_CONVERSATION)


@dataclass
class Reversal:
    root: Path
    turns: Sequence[TurnRecord]  # newest first
    steps: dict[int, Step]
    files: list[FileChange] = field(default_factory=list)
    conflicts: dict[Path, str] = field(default_factory=dict)
    lost: set[Path] = field(default_factory=set)  # those of the conflicts that no second try can mend
    doubts: dict[Path, str] = field(default_factory=dict)

    @property
    def is_redo(self) -> bool:
        return any(turn.is_undo for turn in self.turns)

    @property
    def waiting(self) -> set[Path]:
        return self.conflicts.keys() - self.lost

    def review(self) -> Review:
        later = f" and {len(self.turns) - 1} later" if len(self.turns) > 1 else ""
        title = f"{'Redo' if self.is_redo else 'Undo'} “{self.turns[-1].prompt}”{later}"
        notes = [Finding("author uncertain", str(path), 0, why) for path, why in self.doubts.items()]
        notes += [Finding("conflict", str(path), 0, f"left as it is: {why}") for path, why in self.conflicts.items()]
        return Review(str(self.root), ChangeSet(title, tuple(self.files)), tuple(notes), takes_comment=False)

    def carry_out(
        self, accepted: Sequence[FileChange], conversation: str = NO_CONVERSATION, skip_conflicts: bool = False
    ) -> str:
        """A file that the user left out is settled too. One in conflict waits for another try, unless skipped."""
        journal = commit(accepted)
        waiting = () if skip_conflicts else self.waiting
        settled = [at for at, step in self.steps.items() if step.path not in waiting]
        undo = TurnRecord(new_id(), conversation, self.turns[-1].prompt, is_undo=True)
        with checkpoints(self.root) as store:
            store.close_steps(settled, undo.id)
            if self.is_redo:
                store.reopen_steps(self.turns[0].id, (write.path for write in journal.writes))
            else:
                store.record(undo, steps_of(store, journal))
        deleted = {write.path for write in journal.writes if write.after is None}
        for step in self.steps.values():
            if step.path in deleted:
                self._remove_emptied_folders(step)
        return self._outcome(accepted)

    def _remove_emptied_folders(self, step: Step) -> None:
        with suppress(OSError):
            for folder in step.path.parents[: step.new_folders]:
                if self.root.is_relative_to(folder) or folder == Path.cwd():
                    return
                folder.rmdir()

    def _outcome(self, accepted: Sequence[FileChange]) -> str:
        names = [shown_path(change.path, self.root) for change in accepted]
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        done = f"{'Redid' if self.is_redo else 'Reverted'} the changes to {', '.join(names[:_MOST_NAMED])}{more}."
        left = [
            f"Conflict: {shown_path(str(p), self.root)} was left as it is: {why}." for p, why in self.conflicts.items()
        ]
        return "\n".join([done if names else "No file was changed.", *left[:_MOST_CONFLICTS]])


def plan_reversal(root: Path, turn_ids: Collection[str]) -> Reversal:
    recover()
    with checkpoints(root) as store:
        turns = [turn for turn in store.open_turns() if turn.id in turn_ids]
        reversal = Reversal(root, turns, store.open_steps(turns))
        by_path: dict[Path, list[Step]] = {}
        for step in reversal.steps.values():
            by_path.setdefault(step.path, []).append(step)
        leaving: set[Path] = set()
        # Files that were new come first: removing them may free the place of others.
        for path, steps in sorted(by_path.items(), key=lambda item: item[1][-1].before != ABSENT):
            try:
                change = _reverted(store, path, steps, leaving)
            except KeyError:
                reversal.lost.add(path)
                reversal.conflicts[path] = _NO_COPY
                continue
            except (Conflict, EditError, OSError) as conflict:
                reversal.conflicts[path] = str(conflict).rstrip(".")
                continue
            if change:
                reversal.files.append(change)
                if change.after is None:
                    leaving.add(path)
                if doubt := max(step.doubt for step in steps):
                    reversal.doubts[path] = doubt
    reversal.files.sort(key=lambda change: change.path)
    return reversal


def _reverted(store: Checkpoints, path: Path, steps: list[Step], leaving: set[Path]) -> FileChange | None:
    """Steps are taken back one by one, so that what the user did between two of them stays.

    Raises KeyError where the store has no copy.
    """
    if Path(os.path.realpath(path.parent)) != path.parent:
        raise Conflict("a link has taken the place of its folder")
    if any(NOT_KEPT in (step.before.digest, step.after.digest) for step in steps):
        raise KeyError(path)
    now = wanted = state_after_removing(path, leaving)
    for step in steps:
        wanted = without_change(wanted, store.load(step.before), store.load(step.after))
    if wanted == now:
        return None
    if any(folder.is_file() and folder not in leaving for folder in path.parents):
        raise Conflict("a file has taken the place of its folder")
    (before, mode_before), (after, mode_after) = (
        (one.content, one.mode) if one else (None, 0) for one in (now, wanted)
    )
    return FileChange(str(path), before, after, mode_before=mode_before, mode_after=mode_after)
