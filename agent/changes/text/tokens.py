"""Lines as tokens, to tell a difference of layout or of a comment's wording from one of meaning."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Operator, String, Token, _TokenType, is_token_subtype
from pygments.util import ClassNotFound

_CHARACTERS_ABOVE, _LINES_BELOW = 50_000, 100  # in which a string or a comment around the lines may begin and end
_NOT_PROSE = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
_IN_ANY_LANGUAGE = re.compile(
    r"""(?P<comment>^[ \t]*(?:\#|//)[ ].*) | (?P<string>"(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | `[^`\n]*`)
      | [,;()\[\]{}] | [-+*%<>=!&|^]+ | [^-+*%<>=!&|^\s,;()\[\]{}"'`]+ | \n | .""",
    re.VERBOSE | re.MULTILINE,
)
_SIGNS = re.compile(r"\+\+|--|&&|\|\||<<|>>|[-+*/%<>=!&|^]=")


class Line(NamedTuple):
    code: tuple[str, ...]  # a comment is an empty token
    comments: tuple[str, ...]


def tokenized(name: str, lines: Sequence[str], rows: range, texts: dict[int, str]) -> list[Line]:
    """These rows of a file, as they would be read if some of them had other texts."""
    above = "".join(f"{line}\n" for line in lines[max(rows.start - 2000, 0) : rows.start])[-_CHARACTERS_ABOVE:]
    rest = (texts.get(row, lines[row][:2000]) for row in range(rows.start, min(rows.stop + _LINES_BELOW, len(lines))))
    found: list[list[tuple[_TokenType, str]]] = [[]]
    whole = above + "\n".join(rest) + "\n"
    tokens = list(_tokens(name, whole))
    if "".join(text for _, text in tokens) != whole:  # what a lexer drops could be the difference
        return []
    for kind, text in tokens:
        for at, piece in enumerate(text.split("\n")):
            if at:
                found.append([])
            found[-1].append((kind, piece))
    return [_line(pieces) for pieces in found[above.count("\n") :][: len(rows)]]


def _line(pieces: list[tuple[_TokenType, str]]) -> Line:
    code: list[str] = []
    comments: list[str] = []
    last = Token
    for kind, text in (piece for piece in pieces if piece[1]):
        if is_token_subtype(kind, Comment) and kind not in _NOT_PROSE:
            if code[-1:] != [""]:
                code.append("")
                comments.append("")
            comments[-1] += text
        elif kind is last is Operator and _SIGNS.fullmatch(code[-1] + text):
            code[-1] += text  # some lexers take `++` for two signs
        else:
            code += [text] if is_token_subtype(kind, String) else text.split()
        last = kind if text.strip() else Token
    return Line(tuple(code), tuple(map(str.strip, comments)))


def _tokens(name: str, text: str) -> Iterator[tuple[_TokenType, str]]:
    if lexer := _lexer(PurePath(name).name):
        return ((kind, piece) for _, kind, piece in lexer.get_tokens_unprocessed(text))
    kinds = {"comment": Comment, "string": String, None: Token}
    return ((kinds[found.lastgroup], found[0]) for found in _IN_ANY_LANGUAGE.finditer(text))


def _lexer(file_name: str) -> Lexer | None:
    try:
        lexer = get_lexer_for_filename(file_name)
    except ClassNotFound:
        return None
    return None if "text" in lexer.aliases else lexer
