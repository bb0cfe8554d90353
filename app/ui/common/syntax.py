"""Syntax colours: for a snippet at once, and for a file a slice of time at a time, as far as the user looks."""

import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import PurePath

from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType, is_token_subtype
from rich.text import Span, Text

from app.ui.common.rows import BAD, GOOD, QUIET, plain

_TOKEN_STYLES = (
    (Comment, QUIET),
    (Keyword, "magenta"),
    (Operator.Word, "magenta"),
    (String, "green"),
    (Number, "cyan"),
    (Name.Builtin, "cyan"),
    (Name.Function, "blue"),
    (Name.Class, "blue"),
    (Name.Tag, "blue"),
    (Name.Decorator, "blue"),
    (Generic.Inserted, GOOD),
    (Generic.Deleted, BAD),
)
# Past these a file is likely generated, and one step of a lexer can take long.
_MAX_LINES, _LONGEST_LINE, _LONGEST_SNIPPET = 30_000, 2000, 20_000
_AMBIGUOUS = {".h": "cpp", ".sql": "sql", ".html": "html", ".pl": "perl", ".m": "objective-c", ".js": "javascript"}


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    # A name that it does not know makes Pygments scan every installed package for plugins.
    known = any(language in aliases for _, aliases, _, _ in get_all_lexers(plugins=False))
    return get_lexer_by_name(language) if known else None


@lru_cache(maxsize=256)
def _language_of(name: str) -> str:
    # Pygments' own look-up by file name always scans for plugins.
    languages = (
        aliases[0]
        for _, aliases, patterns, _ in get_all_lexers(plugins=False)
        if aliases and "+" not in aliases[0] and any(fnmatchcase(name, pattern) for pattern in patterns)
    )
    return _AMBIGUOUS.get(PurePath(name).suffix) or next(languages, "")


def highlighted(code: str, language: str) -> Text:
    text = plain(code)
    if len(code) <= _LONGEST_SNIPPET and (lexer := _lexer(language.lower())):
        for start, kind, value in lexer.get_tokens_unprocessed(text.plain + "\n"):
            if style := _style_of(kind):
                text.stylize(style, start, start + len(value))
    return text


class Syntax:
    def __init__(self, path: str, lines: list[str]) -> None:
        self._spans: list[list[Span]] = []
        lexer = _lexer(_language_of(PurePath(path).name))
        usable = len(lines) <= _MAX_LINES and max(map(len, lines), default=0) <= _LONGEST_LINE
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
    return next((style for family, style in _TOKEN_STYLES if is_token_subtype(kind, family)), None)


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
