"""Fills a replacement in at each match of a file."""

import re
from bisect import bisect_left
from typing import NamedTuple

from index.structural.matcher import Capture, PatternMatch
from index.structural.metavariables import Hole, split
from index.structural.nodes import Syntax, is_comment
from index.structural.patterns import Pattern, PatternError, tidy
from index.structural.precedence import CLOSE, OPEN, is_operation, parenthesized
from index.structural.trees import Trees, is_string

MAX_REPLACEMENT_CHARACTERS = 20_000
MAX_RESULT_BYTES = 20_000_000

# Stands for a line feed inside a string, after which no indentation may change. Files that hold it are not text.
_KEPT_FEED = b"\0"
_INDENT = re.compile(rb"[ \t]*")
_SPACES = re.compile(rb"(?<=\n) +")
_LINE_COMMENT = (b"//", b"#", b"--")

Template = list[bytes | Hole]


class RewrittenFile(NamedTuple):
    source: bytes
    places: list[PatternMatch]  # those that were replaced: a match in the part of another that is dropped is not
    lost_comments: int


def compile_template(replacement: str, pattern: Pattern) -> Template:
    if len(replacement) > MAX_REPLACEMENT_CHARACTERS or "\0" in replacement:
        raise PatternError(f"A replacement is text of at most {MAX_REPLACEMENT_CHARACTERS:,} characters.")
    pieces = split(tidy(replacement), pattern.language)
    for piece in pieces:
        if isinstance(piece, Hole) and piece.name not in pattern.names:
            known = ", ".join(f"${name}" for name in sorted(pattern.names)) or "nothing"
            wanted = f"${piece.name}" if piece.name else "a metavariable with no name"
            raise PatternError(
                f"The replacement uses {wanted}, but the pattern captures {known}. For a literal `$`, write `\\$`."
            )
    return [piece if isinstance(piece, Hole) else piece.encode(errors="surrogateescape") for piece in pieces]


def rewrite(trees: Trees, matches: list[PatternMatch], template: Template) -> RewrittenFile:
    try:
        return _Rewriter(trees, matches, template).run()
    except RecursionError:
        raise PatternError("The matches are nested too deeply to rewrite.") from None


class _Rewriter:
    def __init__(self, trees: Trees, matches: list[PatternMatch], template: Template) -> None:
        self._trees = trees
        self._matches, self._starts = matches, [match.start for match in matches]
        self._source, self._comments = _survey(trees, matches)
        self._feed = b"\r\n" if trees.source.partition(b"\n")[0].endswith(b"\r") else b"\n"
        if b"\n\t" in trees.source and b"\n  " not in trees.source:
            template = _with_tabs(template)
        self._template = [piece if isinstance(piece, Hole) else piece.replace(b"\n", self._feed) for piece in template]
        self._filled: dict[int, bytes] = {}
        self._lost = 0
        self._marks = OPEN not in trees.source and CLOSE not in trees.source

    def run(self) -> RewrittenFile:
        result = self._span(0, len(self._source), -1).replace(_KEPT_FEED, b"\n")
        result = parenthesized(self._trees, result) if self._marks else result
        return RewrittenFile(result, [self._matches[index] for index in sorted(self._filled)], self._lost)

    def _span(self, start: int, end: int, outer: int) -> bytes:
        """Part of the source, with the matches in it replaced."""
        pieces, done = [], start
        index = max(bisect_left(self._starts, start), outer + 1)
        while index < len(self._matches) and self._starts[index] < end:
            match = self._matches[index]
            if match.start >= done and match.end <= end:
                if index not in self._filled:
                    self._filled[index] = self._fill(index)
                first, last = self._extent(match, self._filled[index], done, end)
                pieces += [self._source[done:first], self._spliced(self._filled[index])]
                done = last
            index = max(index + 1, bisect_left(self._starts, done))
        return b"".join([*pieces, self._source[done:end]])

    def _spliced(self, text: bytes) -> bytes:
        return OPEN + text + CLOSE if self._marks and text and not text.endswith((b";", b"\n")) else text

    def _extent(self, match: PatternMatch, text: bytes, low: int, high: int) -> tuple[int, int]:
        """What gives way to the text: a semicolon is not doubled, and a deletion leaves no empty line."""
        source, start, end = self._source, match.start, match.end
        if (not text or text.endswith(b";")) and source[end : min(end + 1, high)] == b";":
            end += 1
        if not text:
            line_start, rest = source.rfind(b"\n", 0, start) + 1, re.compile(rb"[ \t]*\r?\n").match(source, end, high)
            if rest and line_start >= low and not source[line_start:start].strip():
                return line_start, rest.end()
        return start, end

    def _indent_at(self, offset: int) -> bytes:
        return _indent_of(self._source, offset)

    def _fill(self, index: int) -> bytes:
        match = self._matches[index]
        indent = self._indent_at(match.start)
        text, kept, pending = indent, set(), list(self._template)
        for at, piece in enumerate(pending):
            if isinstance(piece, bytes):
                text += _shifted(piece, b"", indent, opens_line=at + 1 < len(pending))
                continue
            following = pending[at + 1]
            assert isinstance(following, bytes)
            start, end = self._bounds(match.captures[piece.name], text, following)
            kept.update(self._comments_in(start, end))
            if start == end:
                text, pending[at + 1] = _without_gap(text, following)
                continue
            if self._source[start : start + 1].isspace():  # it brings its own padding
                text, pending[at + 1] = text.rstrip(b" "), following.lstrip(b" ")
            here = _indent_of(text, len(text))
            captured, capture = self._span(start, end, index), match.captures[piece.name]
            is_loose = capture.room is None and any(map(is_operation, capture.nodes))
            text += _shifted(self._spliced(captured) if is_loose else captured, self._indent_at(start), here)
            rest = following or (self._source[match.end : match.end + 2] or b"\n" if at + 2 == len(pending) else b"")
            if self._ends_in_line_comment(start, end) and not rest.startswith((b"\r", b"\n")):
                text += self._feed + here
            if len(text) > MAX_RESULT_BYTES:
                raise PatternError(f"The rewrite would make a file of over {MAX_RESULT_BYTES // 10**6} MB.")
        self._lost += len(set(self._comments_in(match.start, match.end)) - kept)
        return text[len(indent) :]

    def _bounds(self, capture: Capture, before: bytes, after: bytes) -> tuple[int, int]:
        """A run takes the comments at its ends along, and a list with an item to each line keeps that form."""
        if capture.room is None:
            return capture.start, capture.end
        source, (low, high), start, end = self._source, capture.room, capture.start, capture.end
        if source[end : end + 1] == b";" and end < high and not after.startswith(b";"):
            end += 1
        if source[low - 1 : low] + source[high : high + 1] in (b"()", b"[]", b"{}") and b"\n" in source[low:start]:
            brackets = before.rstrip(b" ")[-1:] + after.lstrip(b" ")[:1]
            if brackets in (b"()", b"[]", b"{}") and source[low:high].strip():
                return low, high
        comments = self._comments_in(low, high)
        if comments and start == end:
            return comments[0][0], comments[-1][1]
        return (min(start, comments[0][0]), max(end, comments[-1][1])) if comments else (start, end)

    def _comments_in(self, start: int, end: int) -> list[tuple[int, int]]:
        return self._comments[bisect_left(self._comments, (start, 0)) : bisect_left(self._comments, (end, 0))]

    def _ends_in_line_comment(self, start: int, end: int) -> bool:
        return any(
            last == end and self._source.startswith(_LINE_COMMENT, first)
            for first, last in self._comments_in(start, end)[-1:]
        )


def _with_tabs(template: Template) -> Template:
    texts = [piece for piece in template if isinstance(piece, bytes)]
    step = min((len(indent) for text in texts for indent in _SPACES.findall(text)), default=1)
    return [
        piece if isinstance(piece, Hole) else _SPACES.sub(lambda found: b"\t" * (len(found[0]) // step), piece)
        for piece in template
    ]


def _indent_of(text: bytes, offset: int) -> bytes:
    found = _INDENT.match(text, text.rfind(b"\n", 0, offset) + 1, offset)
    return found[0] if found else b""


def _shifted(text: bytes, old: bytes, new: bytes, opens_line: bool = False) -> bytes:
    """Move each line but the first from one indentation to another. Empty lines stay empty."""
    if old == new or b"\n" not in text:
        return text
    first, *rest = text.split(b"\n")
    lines = [new + line.removeprefix(old) if line.strip() and line.startswith(old) else line for line in rest]
    if not rest[-1].strip() and (opens_line or rest[-1]):
        lines[-1] = new + rest[-1].removeprefix(old)
    return b"\n".join([first, *lines])


def _without_gap(before: bytes, after: bytes) -> tuple[bytes, bytes]:
    """The text around a run that is empty, less the comma or the line that was meant for it."""
    if after.lstrip().startswith(b","):
        return before, after.lstrip()[1:].lstrip()
    if before.rstrip().endswith(b","):
        return before.rstrip()[:-1], after
    if after.startswith((b"\n", b"\r\n")) and before.rstrip(b" \t").endswith(b"\n"):
        return before.rstrip(b" \t")[:-1].removesuffix(b"\r"), after
    return before, after


def _survey(trees: Trees, matches: list[PatternMatch]) -> tuple[bytes, list[tuple[int, int]]]:
    """The source with the line feeds of the matches' strings marked, and where the matches' comments are."""
    source, comments = bytearray(trees.source), []
    starts: list[int] = []
    ends: list[int] = []
    for match in matches:
        if not ends or match.end > ends[-1]:
            starts.append(match.start)
            ends.append(match.end)
    pending: list[Syntax] = [trees.root]
    while pending:
        node = pending.pop()
        start, end = node.start_byte, node.end_byte
        at = bisect_left(ends, start + 1)
        if at == len(ends) or starts[at] >= end:
            continue
        if is_comment(node):
            comments.append((start, start + len(trees.text(node).rstrip())))
        elif is_string(node.type) and node.type != "concatenated_string":
            source[start:end] = source[start:end].replace(b"\n", _KEPT_FEED)
        else:
            pending += node.children
    return bytes(source), sorted(comments)
