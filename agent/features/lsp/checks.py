"""What a change set would break, for the review, and what it did break, for the model. Neither check raises."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from agent.features.bridge import Context
from agent.features.lsp import comparison
from agent.features.lsp.callers import callers_touched
from agent.features.lsp.comparison import Outcome
from agent.features.lsp.data_formats import is_data, new_data_errors
from agent.features.lsp.diagnostics import Diagnostic
from agent.features.lsp.discovery import Offer
from agent.features.lsp.pool import Pool
from agent.features.lsp.report import list_diagnostics, list_paths, worst_first
from agent.features.lsp.server import Server
from agent.features.lsp.syntax import new_syntax_errors
from agent.protocol.changes import ChangeSet, FileChange
from agent.protocol.review import Finding
from common.errors import WtermError

_MAX_FINDINGS, _MAX_CALLERS, _MAX_CALLING_FILES, _MAX_TOLD = 40, 8, 12, 20

Comparison = Callable[[Server, Sequence[FileChange], float], Awaitable[Outcome]]


async def preview(context: Context, changes: ChangeSet) -> tuple[Finding, ...]:
    """The errors that the change would bring, in its own files and its callers', and then those callers."""
    finding_callers = asyncio.create_task(_callers(context, changes))  # while the server starts

    async def compare(server: Server, files: Sequence[FileChange], seconds: float) -> Outcome:
        calling = dict.fromkeys(Path(caller.path) for caller in await finding_callers if caller.line)
        served = [path for path in calling if server.kind.handles(path) and path.is_relative_to(server.folder)]
        return await comparison.staged(server, files, served[:_MAX_CALLING_FILES], seconds)

    try:
        found, notes = await _check(context, changes, compare)
        callers = await finding_callers
    finally:
        finding_callers.cancel()
    if len(found) > _MAX_FINDINGS:
        notes.append(f"{len(found) - _MAX_FINDINGS:,} more diagnostics are not listed.")
    if len(callers) > _MAX_CALLERS:  # a long list would push the diff out of sight
        notes.append(f"{len(callers) - _MAX_CALLERS:,} more callers are not listed.")
    return (
        *(Finding(one.severity, str(one.path), one.line, one.text) for one in worst_first(found)[:_MAX_FINDINGS]),
        *(Finding("note", changes.files[0].path, 0, note) for note in notes),
        *callers[:_MAX_CALLERS],
    )


async def after_write(context: Context, changes: ChangeSet) -> str:
    """The diagnostics that are news to the model, or nothing."""
    found, notes = await _check(context, changes, comparison.written)
    listing = [f"New diagnostics:\n{list_diagnostics(context, found, _MAX_TOLD)}"] if found else []
    return "\n".join(listing + notes)


async def _callers(context: Context, changes: ChangeSet) -> list[Finding]:
    try:
        return await callers_touched(context, changes)
    except Exception:
        logging.getLogger(__name__).exception("The callers of a change could not be found")
        return []


async def _check(context: Context, changes: ChangeSet, compare: Comparison) -> tuple[list[Diagnostic], list[str]]:
    try:
        groups = await _by_server(context, changes)
        outcomes = await asyncio.gather(*(_ask(context, offer, files, compare) for offer, files in groups))
        answered = {path for outcome in outcomes for path in outcome.answered}
        unanswered = [change for change in changes.files if Path(change.path) not in answered]
        found, notes = await asyncio.to_thread(_check_syntax, context, unanswered)
    except Exception as error:  # a check is advice: its failure must not fail the write
        logging.getLogger(__name__).exception("A change could not be checked")
        return [], [f"The change could not be checked: {error}"]
    for (offer, files), outcome in zip(groups, outcomes, strict=True):
        found += outcome.new
        silent = outcome.silent | {Path(change.path) for change in files if change.after} - answered
        if outcome.failure:
            notes.append(f"Only syntax was checked: {outcome.failure}")
        elif silent:
            notes.append(f"No answer yet from {offer.kind.name} on {list_paths(context, silent)}: there may be errors.")
    return found, notes


def _check_syntax(context: Context, changes: list[FileChange]) -> tuple[list[Diagnostic], list[str]]:
    found, notes = [], []
    for change in changes:
        try:
            found += new_data_errors(change) if is_data(change.path) else new_syntax_errors(change)
        except TimeoutError:
            name = context.label(change.path)
            notes.append(f"The syntax of {name} was not checked: it is too large, too garbled or too deep.")
    return found, notes


async def _by_server(context: Context, changes: ChangeSet) -> list[tuple[Offer, list[FileChange]]]:
    pool = context.service(Pool)
    await pool.follow_shell()
    groups: dict[tuple[str, Path], tuple[Offer, list[FileChange]]] = {}
    for change in changes.files:
        if (offer := pool.offer_for(Path(change.path))) and offer.argv:
            groups.setdefault((offer.kind.name, offer.folder), (offer, []))[1].append(change)
    return list(groups.values())


async def _ask(context: Context, offer: Offer, files: Sequence[FileChange], compare: Comparison) -> Outcome:
    try:
        async with context.service(Pool).using(offer) as server:
            return await compare(server, files, context.settings.lsp.wait_seconds)
    except WtermError as error:
        return Outcome(failure=str(error))
