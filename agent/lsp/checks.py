"""What a change set would break, for the review, and what it did break, for the model."""

import asyncio

from agent.context import Context
from agent.edits.changes import ChangeSet
from agent.edits.review import Finding
from agent.lsp.ledger import Diagnostic


async def preview(context: Context, changes: ChangeSet) -> tuple[Finding, ...]:
    found = await asyncio.to_thread(_syntax_errors, changes)
    return tuple(Finding(one.severity, str(one.path), one.line, one.text) for one in found)


async def after_write(context: Context, changes: ChangeSet) -> str:
    found = await asyncio.to_thread(_syntax_errors, changes)
    return "\n".join(f"{context.label(one.path)}:{one.line}:{one.column}: {one.text}" for one in found[:20])


def _syntax_errors(changes: ChangeSet) -> list[Diagnostic]:
    from agent.lsp.syntax import new_syntax_errors

    return [found for change in changes.files for found in new_syntax_errors(change)]
