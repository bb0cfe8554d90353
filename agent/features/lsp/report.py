"""Diagnostics and places, as the model reads them."""

from collections.abc import Collection, Iterable
from pathlib import Path

from agent.features.bridge import Context
from agent.features.lsp.diagnostics import Diagnostic
from agent.policy.places import Places
from common.truncation import at_most


def may_quote(context: Context, path: Path) -> bool:
    """Reading a secret file, or one outside the project, needs the user's leave. Naming a place in it does not."""
    return not Places(context.root).why_read_asks(path.resolve())


def worst_first(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(found, key=lambda one: (one.severity != "error", one))


def list_diagnostics(context: Context, found: Iterable[Diagnostic], limit: int) -> str:
    lines = [
        f"{context.label(one.path)}:{one.line}:{one.column}: {one.severity}: {one.text}" for one in worst_first(found)
    ]
    return at_most(lines, limit)


def list_paths(context: Context, paths: Collection[Path]) -> str:
    return at_most([context.label(path) for path in sorted(paths)], 5).replace("\n", ", ")
