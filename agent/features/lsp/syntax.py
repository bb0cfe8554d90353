"""The syntax errors that a change adds, by tree-sitter, for files that no language server answers for."""

import time
from pathlib import Path

from tree_sitter import Node, Parser

from agent.features.lsp.diagnostics import Diagnostic, added
from agent.features.lsp.text import text_of
from agent.protocol.changes import FileChange
from index.fragments.languages import grammar, is_too_deep, language_of

PARSE_SECONDS = 2.0
_MAX_ERRORS = 500


def new_syntax_errors(change: FileChange) -> list[Diagnostic]:
    """Raises TimeoutError for a file that is too garbled or too deep to parse."""
    path, language = Path(change.path), language_of(change.path)
    if not language or language == "markdown" or not change.after or not text_of(change.after):
        return []
    after = _errors(path, language, change.after)
    return added(_errors(path, language, change.before or b""), after) if after else []


def _parse(language: str, source: bytes) -> Node:
    """Recovering from errors can take minutes, so the text is cut off when the time is up."""
    if is_too_deep(language, source):
        raise TimeoutError
    deadline = time.thread_time() + PARSE_SECONDS

    def read(offset: int, _: object) -> bytes:
        return source[offset : offset + 4096] if time.thread_time() < deadline else b""

    tree = Parser(grammar(language)).parse(read)
    if time.thread_time() >= deadline:
        raise TimeoutError
    return tree.root_node


def _errors(path: Path, language: str, source: bytes) -> list[Diagnostic]:
    found: list[Diagnostic] = []
    root = _parse(language, source)
    lines, pending = source.split(b"\n"), [root] if root.has_error else []
    while pending and len(found) < _MAX_ERRORS:
        node = pending.pop()
        # An error node may span a whole function. The innermost is nearest to the fault.
        if inner := [child for child in node.children if child.has_error]:
            pending += reversed(inner)
            continue
        row, offset = node.start_point
        column = len(lines[row][:offset].decode(errors="replace")) + 1
        message = f"syntax error: missing `{node.type}`" if node.is_missing else "syntax error"
        source_line = lines[row][:400].decode(errors="replace").strip()
        found.append(Diagnostic(path, row + 1, column, "error", "", message, source_line))
    return found
