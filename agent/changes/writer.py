"""The one way from a change set to the disk: policy, review, commit, undo record, diagnostics."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from agent.changes.files import ProjectFiles
from agent.changes.read_log import view_of_change
from agent.changes.undo.recorder import Recorder, to_the_end
from agent.model.entries import Result
from agent.policy.authorizer import Authorizer
from agent.policy.secrets.shapes import holds_mask, mask_shapes
from agent.protocol.changes import ChangeSet, EditError, FileChange
from agent.protocol.client import Client, NobodyToAsk
from agent.protocol.diffs import (
    diff_lines,
    differences,
    is_binary,
    line_counts,
    lines_of,
    remarks,
    shown_path,
    split_lines,
    unified_diff,
)
from agent.protocol.review import Finding, Review, ReviewVerdict

_OMISSION = re.compile(
    r"""\s*(\#|//|/\*|<!--|--|\{/\*|;)?\s*[(\[]?
    (?=.*(\.\.\.|…|\b(unchanged|the\ same|omitted)\b))(\.\.\.|…)?\s*[(\[]?
    (the\ )?(rest\ of|remainder\ of|(keep\ )?existing|remaining|unchanged|previous|other)
    \ (the\ |this\ )?(code|file|class|function|method|implementation|content|import|test)[\w ]*[-.…)\]*/>} ]*$""",
    re.IGNORECASE | re.VERBOSE,
)
_CUT = re.compile(r"\[… [\d,]+ (more bytes on this line\]\s*$|characters left out …\]\s*$)")


class Diagnostics(Protocol):
    """Checks a change set. Neither method raises."""

    async def preview(self, changes: ChangeSet) -> tuple[Finding, ...]:
        """What it would break, for the review."""

    async def after_write(self, changes: ChangeSet) -> str:
        """What it did break, for the model."""


class ChangeWriter:
    """It has no recorder in a child's worktree, whose work can be undone once it is merged."""

    def __init__(
        self,
        files: ProjectFiles,
        authorizer: Authorizer,
        client: Client,
        recorder: Recorder | None,
        diagnostics: Diagnostics,
    ) -> None:
        self._files = files
        self._authorizer = authorizer
        self._client = client
        self._recorder = recorder
        self._diagnostics = diagnostics

    async def propose(self, changes: ChangeSet) -> Result:
        """Write what the policy or the user accepts. If this raises, or the result is not ok, nothing was written."""
        if not changes.files:
            raise EditError("That changes nothing: the text is already so.")
        for change in changes.files:
            refuse_placeholders(change, self._files.label(change.path))

        reasons = self._reasons_to_ask(changes)
        verdict = await self._review(changes, reasons) if reasons else ReviewVerdict(changes)
        comment = f"\nThe user says: {verdict.comment}" if verdict.comment else ""
        if not verdict.accepted or not verdict.accepted.files:
            self._authorizer.log_write(_paths(changes), "rejected")
            return Result(f"The user rejected the change, and nothing was written.{comment}", ok=False)

        landed = verdict.accepted
        self._reasons_to_ask(landed)  # raises if plan mode was switched on during the review
        self._authorizer.log_write(_paths(landed), "approved" if reasons else "allowed")
        if self._recorder:
            await self._recorder.commit(landed)
        else:
            await to_the_end(lambda: self._files.commit(landed.files))
        diagnostics = await self._diagnostics.after_write(landed)
        said, diff = await asyncio.to_thread(
            lambda: (_report(changes, landed, self._files.root), unified_diff(landed, self._files.root))
        )
        # The model knows its own version. What the user made of that is a change that it has yet to read.
        written = {change.path for change in landed.files if change.after is not None}
        views = await asyncio.to_thread(tuple, (view_of_change(one) for one in changes.files if one.path in written))
        return Result(f"{said}{comment}\n{diagnostics}".rstrip(), diff=diff, views=views)

    def _reasons_to_ask(self, changes: ChangeSet) -> dict[str, str]:
        return {path: reason for path in _paths(changes) if (reason := self._authorizer.why_write_asks(Path(path)))}

    async def _review(self, changes: ChangeSet, reasons: dict[str, str]) -> ReviewVerdict:
        # Where every edit asks, only a reason beyond that is news.
        usual = self._authorizer.why_write_asks(self._files.root / "file")
        notes = [
            Finding("note", path, 0, f"Needs approval: {reason}") for path, reason in reasons.items() if reason != usual
        ]
        try:
            findings = (*notes, *await self._diagnostics.preview(changes))
            return await self._client.review(Review(str(self._files.root), changes, findings))
        except NobodyToAsk as error:
            self._authorizer.log_write(_paths(changes), "refused")
            why = "; ".join(f"{self._files.label(path)}: {reason}" for path, reason in list(reasons.items())[:5])
            raise EditError(f"Nothing was written: the change needs the user's approval ({why}). {error}") from None


def _paths(changes: ChangeSet) -> list[str]:
    return list(dict.fromkeys(path for change in changes.files for path in (change.source, change.path)))


def _report(proposed: ChangeSet, landed: ChangeSet, root: Path) -> str:
    """Tells the model exactly what was written."""
    written = {change.path: change for change in landed.files}
    said = []
    for change in proposed.files:
        outcome = written.get(change.path)
        if outcome is None:
            said.append(f"The user rejected the change to {shown_path(change.source, root)}; it was not made.")
            continue
        said.append(_summary(outcome, root))
        if outcome.after != change.after and not is_binary(outcome.after):
            said.append("The user accepted only part of it, or edited it. From your version to the file as it is now:")
            said.append("".join(masked_diff(change.after, outcome.after)).rstrip("\n"))
    return "\n".join(said)


def masked_diff(old: bytes | None, new: bytes | None) -> Iterator[str]:
    """Whole texts are masked first: a hunk may hold too little of a private key to be known for one."""
    return diff_lines(*(split_lines(mask_shapes("".join(lines_of(side)))) for side in (old, new)))


def _summary(change: FileChange, root: Path) -> str:
    name = shown_path(change.path, root)
    if change.after is None:
        return f"Deleted {name}."
    if change.moved_from:
        action = f"Moved {shown_path(change.moved_from, root)} to {name}"
    else:
        action = f"{'Created' if change.before is None else 'Updated'} {name}"
    added, removed = line_counts(change)
    facts = "; ".join([f"+{added} -{removed}", *remarks(change)])
    return f"{action} ({facts})" + (f", {change.loose_match}." if change.loose_match else ".")


def refuse_placeholders(change: FileChange, name: str) -> None:
    """A mask would overwrite the secret that it hid, and "... rest of the code ..." the code."""
    old, new = lines_of(change.before), lines_of(change.after)
    known = set(old)
    masked = sum(map(holds_mask, new))
    # A line that the file has already, as a page about masks does, may stay.
    if masked > sum(map(holds_mask, old)) or (masked and any(holds_mask(line) for line in set(new) - known)):
        raise EditError(
            f"The new text for {name} holds the mask of a secret, which must not be written in its place. "
            "Use edit on the text around the secret, and leave that as it is."
        )
    if any(_CUT.search(line) for line in new if "[… " in line and line not in known):
        raise EditError(f"The new text for {name} holds the marker of output that was cut short. Use edit instead.")
    if suspects := {row for row, line in enumerate(new) if line not in known and _OMISSION.match(line[:200].rstrip())}:
        for run in differences(old, new):
            if len(run.old) > 1 and (rows := suspects.intersection(run.new)):
                raise EditError(
                    f"The new text for {name} has the placeholder {new[min(rows)].strip()!r} where the file has "
                    f"lines {run.old.start + 1}-{run.old.stop}, which would be lost. Write them out, or use edit."
                )
