"""Plans the way back from recorded turns, and takes it. An undo is recorded like a turn: reverting that is redo."""

import os
import secrets
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from agent.changes.commit import commit, recover
from agent.changes.disk import change_between, state_after_removing
from agent.changes.merge import Conflict, merged
from agent.changes.undo.branches import branch_at
from agent.changes.undo.snapshot import finish_interrupted
from agent.changes.undo.store import (
    ABSENT,
    ABSENT_FOR_NOW,
    NO_CONVERSATION,
    NOT_KEPT,
    Checkpoints,
    Step,
    TurnRecord,
    checkpoints,
)
from agent.protocol.changes import ChangeSet, EditError, FileChange
from agent.protocol.diffs import shown_path
from agent.protocol.review import Finding, Review
from common.errors import WtermError

_MAX_NAMED, _MAX_LINES = 5, 50
_NO_COPY = "there is no copy of it (it is too large, or a repository, or git keeps it through a filter)"


def last_turn(root: Path, *, undone: bool = False, preferring: Collection[str] = ()) -> TurnRecord:
    """The turn to undo, or the undo to redo. A preferred one comes before those of other conversations."""
    _recover(root)
    with checkpoints(root) as store:
        turns = [turn for turn in store.open_turns() if turn.is_undo == undone]
        # One that was found stashed comes up again once its changes are back.
        turns = [
            one for one in turns if not store.was_tried(one) or _plan(root, store, [one], store.open_steps([one])).files
        ]
    if not turns:
        raise WtermError(f"There is nothing to {'redo' if undone else 'undo'} in this project.")
    own = next((turn for turn in turns if turn.id in preferring or turn.conversation in preferring), turns[0])
    return next(turn for turn in turns if turn is own or turn.conversation == NO_CONVERSATION)


def _recover(root: Path) -> None:
    recover()
    finish_interrupted(root)


@dataclass
class Reversal:
    root: Path
    turns: Sequence[TurnRecord]  # newest first
    steps: dict[int, Step]
    files: list[FileChange] = field(default_factory=list)
    conflicts: dict[Path, str] = field(default_factory=dict)
    lost: set[Path] = field(default_factory=set)  # those of the conflicts that no second try can fix
    doubts: dict[Path, str] = field(default_factory=dict)
    left: dict[Path, str] = field(default_factory=dict)  # on purpose, with the reason
    absent: set[Path] = field(default_factory=set)  # the turn changed them, but they are as before it

    @property
    def is_redo(self) -> bool:
        return any(turn.is_undo for turn in self.turns)

    @property
    def waiting(self) -> set[Path]:
        return self.conflicts.keys() - self.lost

    @property
    def can_revert_left(self) -> bool:
        return any(step.why_left and step.before.digest != NOT_KEPT for step in self.steps.values())

    def review(self) -> Review:
        later = f" and {len(self.turns) - 1} later" if len(self.turns) > 1 else ""
        title = f"{'Redo' if self.is_redo else 'Undo'} “{self.turns[-1].prompt}”{later}"
        notes = [Finding("author uncertain", str(path), 0, why) for path, why in self.doubts.items()]
        notes += [Finding("conflict", str(path), 0, _fate(path, why)) for path, why in self.conflicts.items()]
        notes += [Finding("note", str(path), 0, _fate(path, why)) for path, why in self.left.items()]
        return Review(str(self.root), ChangeSet(title, tuple(self.files)), tuple(notes), takes_comment=False)

    def carry_out(
        self, accepted: Sequence[FileChange], conversation: str = NO_CONVERSATION, skip_conflicts: bool = False
    ) -> str:
        """A file that the user left out is settled too. One in conflict waits for another try, unless skipped."""
        journal = commit(accepted)
        waiting = () if skip_conflicts else self.waiting
        settled = {at: step for at, step in self.steps.items() if step.path not in waiting}
        absent = [at for at, step in settled.items() if step.path in self.absent and not step.why_left]
        undo = TurnRecord(secrets.token_hex(6), conversation, self.turns[-1].prompt, is_undo=True)
        with checkpoints(self.root) as store:
            store.close_steps(settled, undo.id)
            store.close_steps(absent, ABSENT_FOR_NOW)
            if self.is_redo:
                store.reopen_steps(self.turns[0].id, (write.path for write in journal.writes))
            else:
                store.record_commit(undo, journal)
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
        done = f"{'Redid' if self.is_redo else 'Reverted'} the changes to {self._names(one.path for one in accepted)}."
        said = [done if accepted else "No file was changed."]
        if self.absent:
            said.append(
                f"Already as before: {self._names(self.absent)}. If those changes come back, they can still be undone."
            )
        said += [f"Conflict: {self._names([path])} {_fate(path, why)}." for path, why in self.conflicts.items()]
        alike: dict[str, list[Path]] = {}
        for path, why in self.left.items():
            alike.setdefault(_fate(path, why), []).append(path)
        for fate, paths in alike.items():
            said.append(f"{'Each of ' * (len(paths) > 1)}{self._names(paths)} {fate}.")
        return "\n".join(said[:_MAX_LINES])

    def _names(self, paths: Iterable[Path | str]) -> str:
        names = sorted(shown_path(str(path), self.root) for path in paths)
        more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
        return ", ".join(names[:_MAX_NAMED]) + more


def _fate(path: Path, why: str) -> str:
    return f"{'was left as it is' if os.path.lexists(path) else 'was not put back'}: {why}"


def plan_reversal(root: Path, turn_ids: Collection[str]) -> Reversal:
    _recover(root)
    with checkpoints(root) as store:
        turns = [turn for turn in store.open_turns() if turn.id in turn_ids]
        return _plan(root, store, turns, store.open_steps(turns))


def plan_reversal_of_left(root: Path) -> Reversal:
    """For the user who knows better than the last undo."""
    _recover(root)
    with checkpoints(root) as store:
        if not (last := store.last_left()):
            raise WtermError("The last undo left no file as it was.")
        return _plan(root, store, [last[0]], {at: step._replace(why_left="") for at, step in last[1].items()})


def _plan(root: Path, store: Checkpoints, turns: Sequence[TurnRecord], steps: dict[int, Step]) -> Reversal:
    reversal = Reversal(root, turns, steps)
    by_path: dict[Path, list[Step]] = {}
    for step in steps.values():
        if step.why_left:
            reversal.left[step.path] = step.why_left
        else:
            by_path.setdefault(step.path, []).append(step)
    leaving: set[Path] = set()
    branch_of = cache(branch_at)
    # Files that were new come first: removing them may free the place of others.
    for path, own in sorted(by_path.items(), key=lambda item: item[1][-1].before != ABSENT):
        try:
            if branch := next((s.branch for s in own if s.branch and s.branch != branch_of(path.parent)), ""):
                raise Conflict(f"it was changed on {branch}, which is not checked out")
            change = _reverted(store, path, own, leaving)
        except KeyError:
            reversal.lost.add(path)
            reversal.conflicts[path] = _NO_COPY
            continue
        except (Conflict, EditError, OSError) as conflict:
            reversal.conflicts[path] = str(conflict).rstrip(".")
            continue
        if change:
            reversal.files.append(change)
            leaving |= {path} if change.after is None else set()
            if doubt := max(step.doubt for step in own):
                reversal.doubts[path] = doubt
        elif own[0].after != own[-1].before and path not in reversal.left:
            reversal.absent.add(path)
    _keep_copies(reversal, by_path)
    reversal.files.sort(key=lambda change: change.path)
    return reversal


def _keep_copies(reversal: Reversal, by_path: dict[Path, list[Step]]) -> None:
    """What was moved or copied stays at its new place for as long as it cannot have its old one back."""
    holders: dict[bytes | None, list[Path]] = {}
    for change in reversal.files:
        steps = by_path[Path(change.path)]
        if change.before and steps[0].after.digest not in {step.before.digest for step in steps}:
            holders.setdefault(steps[0].after.digest, []).append(Path(change.path))
    stuck = [step for step in reversal.steps.values() if step.why_left or step.path in reversal.conflicts]
    kept, waiting = set(), reversal.waiting
    for step in stuck:  # it grows: a file that is kept does not get its own old content back either
        for path in holders.pop(step.before.digest, ()):
            reasons = reversal.conflicts if step.path in waiting else reversal.left
            reasons[path] = f"it is all that is left of {shown_path(str(step.path), reversal.root)}"
            waiting |= {path} if step.path in waiting else set()
            kept.add(str(path))
            stuck += by_path[path]
    reversal.files = [change for change in reversal.files if change.path not in kept]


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
        wanted = merged(store.load(step.after), wanted, store.load(step.before))
    if wanted == now:
        return None
    if any(folder.is_file() and folder not in leaving for folder in path.parents):
        raise Conflict("a file has taken the place of its folder")
    return change_between(path, now, wanted)
