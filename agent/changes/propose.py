"""The one way from a change set to the disk: policy, review, commit, undo record, diagnostics."""

import asyncio
from pathlib import Path

from agent.changes.placeholders import refuse_stand_ins
from agent.changes.reads import sight_of_change
from agent.changes.report import report
from agent.changes.undo.recorder import commit_undoably
from agent.core.context import Context
from agent.core.tools import Result
from agent.features.lsp.checks import after_write, preview
from agent.policy.authorize import log_write, why_write_asks
from agent.protocol.changes import ChangeSet, EditError
from agent.protocol.client import NobodyToAsk
from agent.protocol.diffs import unified_diff
from agent.protocol.review import Finding, Review, ReviewVerdict


async def propose(context: Context, changes: ChangeSet, always_review: bool = False) -> Result:
    """Write what the policy or the user accepts. If this raises, or the result is not ok, nothing was written."""
    if not changes.files:
        raise EditError("That changes nothing: the text is already so.")
    for change in changes.files:
        refuse_stand_ins(change, context.label(change.path))

    reasons = _reasons_to_ask(context, changes)
    asks = bool(reasons) or always_review
    verdict = await _review(context, changes, reasons) if asks else ReviewVerdict(changes)
    comment = f"\nThe user says: {verdict.comment}" if verdict.comment else ""
    if not verdict.accepted or not verdict.accepted.files:
        log_write(context, _paths(changes), "rejected")
        return Result(f"The user rejected the change, and nothing was written.{comment}", ok=False)

    landed = verdict.accepted
    _reasons_to_ask(context, landed)  # raises if plan mode was switched on during the review
    log_write(context, _paths(landed), "approved" if asks else "allowed")
    await commit_undoably(context, landed)
    diagnostics = await after_write(context, landed)
    said, diff = await asyncio.to_thread(
        lambda: (report(changes, landed, context.root), unified_diff(landed, context.root))
    )
    # The model knows its own version. What the user made of that is a change that it has yet to read.
    written = {change.path for change in landed.files if change.after is not None}
    sights = await asyncio.to_thread(tuple, (sight_of_change(one) for one in changes.files if one.path in written))
    return Result(f"{said}{comment}\n{diagnostics}".rstrip(), diff=diff, sights=sights)


def _paths(changes: ChangeSet) -> list[str]:
    return list(dict.fromkeys(path for change in changes.files for path in (change.source, change.path)))


def _reasons_to_ask(context: Context, changes: ChangeSet) -> dict[str, str]:
    return {path: reason for path in _paths(changes) if (reason := why_write_asks(context, Path(path)))}


async def _review(context: Context, changes: ChangeSet, reasons: dict[str, str]) -> ReviewVerdict:
    # Where every edit asks, only a reason beyond that is news.
    usual = why_write_asks(context, context.root / "file")
    notes = [
        Finding("note", path, 0, f"Needs approval: {reason}") for path, reason in reasons.items() if reason != usual
    ]
    try:
        return await context.client.review(
            Review(str(context.root), changes, (*notes, *await preview(context, changes)))
        )
    except NobodyToAsk as error:
        log_write(context, _paths(changes), "refused")
        why = "; ".join(f"{context.label(path)}: {reason}" for path, reason in list(reasons.items())[:5])
        raise EditError(
            f"Nothing was written: the change needs the user's approval ({why or 'it always does'}). {error}"
        ) from None
