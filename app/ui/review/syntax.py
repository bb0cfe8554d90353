"""Syntax colours for a whole file, worked out a slice of time at a time and only as far as the user looks."""

import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import _TokenType, is_token_subtype
from rich.text import Span

from app.ui.panel.code import TOKEN_STYLES

# Past these a file is likely generated, and one step of a lexer can take long.
_MOST_LINES, _LONGEST_LINE = 30_000, 2000
_AMBIGUOUS = {".h": "cpp", ".sql": "sql", ".html": "html", ".pl": "perl", ".m": "objective-c", ".js": "javascript"}


@lru_cache(maxsize=256)
def _lexer(name: str) -> Lexer | None:
    # Pygments' own look-up by file name scans every installed package for plugins.
    aliases = (
        aliases[0]
        for _, aliases, patterns, _ in get_all_lexers(plugins=False)
        if aliases and "+" not in aliases[0] and any(fnmatchcase(name, pattern) for pattern in patterns)
    )
    alias = _AMBIGUOUS.get(PurePath(name).suffix) or next(aliases, None)
    return get_lexer_by_name(alias) if alias else None


class Syntax:
    def __init__(self, path: str, lines: list[str]) -> None:
        self._spans: list[list[Span]] = []
        lexer = _lexer(PurePath(path).name)
        usable = len(lines) <= _MOST_LINES and max(map(len, lines), default=0) <= _LONGEST_LINE
        self._coming = _line_spans(lexer, lines) if lexer and usable else iter(())

    def spans(self, row: int, deadline: float) -> list[Span] | None:
        """None if that line was not reached in time; the next call goes on from where this one stopped."""
        while len(self._spans) <= row:
            if time.monotonic() > deadline:
                return None
            if (spans := next(self._coming, None)) is None:
                return []
            self._spans.append(spans)
        return self._spans[row]


@cache
def _style_of(kind: _TokenType) -> str | None:
    return next((style for family, style in TOKEN_STYLES if is_token_subtype(kind, family)), None)


def _line_spans(lexer: Lexer, lines: list[str]) -> Iterator[list[Span]]:
    spans: list[Span] = []
    column = 0
    for _, kind, value in lexer.get_tokens_unprocessed("\n".join([*lines, ""])):
        style = _style_of(kind)
        for at, piece in enumerate(value.split("\n")):
            if at:
                yield spans
                spans, column = [], 0
            if style and piece:
                spans.append(Span(column, column + len(piece), style))
            column += len(piece)
