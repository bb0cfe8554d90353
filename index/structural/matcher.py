"""Finds a pattern's shape in one file."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from index.structural.metavariables import Hole
from index.structural.nodes import Syntax, is_comment
from index.structural.patterns import Branch, Pattern, PatternError, Reading, Shape, StringPattern, Token
from index.structural.trees import Trees

SPARE_TRIES = 50_000  # for the lengths of `$$$` in one file, beyond one for each of its bytes

_NAME = re.compile(r"identifier|^name$|^constant$|^word$")
_MODIFIER = re.compile(r"modifier|annotation|attribute|decorator|storage_class|^(async|static|abstract|virtual)$")
# What may follow a match without being part of it, or changing its meaning.
_TRAILERS = {
    "python": ("from",),
    "java": ("class_body",),
    "csharp": ("initializer_expression",),
    "ruby": ("block", "do_block"),
    "elixir": ("do_block",),
    "kotlin": ("annotated_lambda",),
    "swift": ("lambda_literal",),
}
_VALUE_KEYWORDS = frozenset({"this", "base", "super", "self", "null", "nil", "true", "false"})


class Capture(NamedTuple):
    name: str
    start: int
    end: int
    nodes: Sequence[Syntax] = ()
    room: tuple[int, int] | None = None  # for `$$$`: all that lies between its neighbours, comments included


Captures = tuple[Capture, ...]


class PatternMatch(NamedTuple):
    start: int
    end: int
    captures: dict[str, Capture]


def may_match(pattern: Pattern, source: bytes) -> bool:
    """A test that needs no parse."""
    return all(literal in source for literal in pattern.literals) and (
        not pattern.literals or _whole_word(pattern.literals[0]).search(source) is not None
    )


@cache
def _whole_word(literal: bytes) -> re.Pattern[bytes]:
    # The look-behind comes last, as a regex that starts with plain text is searched for much faster.
    is_word, text = re.fullmatch(rb"\w+", literal), re.escape(literal)
    return re.compile(rb"%b(?!\w)(?<![A-Za-z_]%b)" % (text, text) if is_word else text)


def find_matches(pattern: Pattern, trees: Trees) -> list[PatternMatch]:
    """Every match, nested ones too, in the order of the text with the outer first."""
    try:
        found = {(match.start, match.end): match for match in _Matcher(pattern, trees).search()}
    except RecursionError:
        raise PatternError("The pattern is too long or too deeply nested to match.") from None
    matches = [match for span, match in found.items() if not trees.scripts or trees.scripts.holds(*span)]
    return sorted(matches, key=lambda match: (match.start, -match.end))


class _Matcher:
    def __init__(self, pattern: Pattern, trees: Trees) -> None:
        self._pattern, self._trees, self._source = pattern, trees, trees.source
        self._tries_left = SPARE_TRIES + len(trees.source)
        self._trailing = _TRAILERS.get(trees.language, ())

    def search(self) -> Iterator[PatternMatch]:
        """Visit only the nodes that hold the rarest of the pattern's words."""
        trees, readings = self._trees, self._pattern.readings
        anchor = min(self._pattern.literals, key=self._source.count, default=None)
        places = [found.start() for found in _whole_word(anchor).finditer(self._source)] if anchor else []
        places.append(len(self._source) + 1)
        runs = [reading for reading in readings if len(reading.shapes) > 1]
        singles = [reading.shapes[0] for reading in readings if len(reading.shapes) == 1]
        kinds = {shape.kind for shape in singles if not isinstance(shape, Hole)}
        any_name = any(isinstance(shape, Token) and _NAME.search(shape.kind) for shape in singles)
        pending: list[Syntax] = [trees.root]
        while pending:
            node = pending.pop()
            if (kind := node.type) in kinds or (any_name and _NAME.search(kind)):
                for shape in singles:
                    yield from self._whole(shape, node)
            if node.child_count and not is_comment(node):
                for reading in runs:
                    yield from self._runs(reading, trees.parts(node))
                pending += [
                    child
                    for child in trees.children(node)
                    if anchor is None or places[bisect_left(places, child.start_byte)] < child.end_byte
                ]

    def _whole(self, shape: Shape, node: Syntax) -> Iterator[PatternMatch]:
        """A match of one node. Modifiers before it and a block after it are allowed, and left outside."""
        if not isinstance(shape, Branch):
            for captures in self._node(shape, node, ()):
                yield self._match(node.start_byte, node.end_byte, captures)
                return
        elif node.type == shape.kind:
            parts = self._trees.parts(node)
            for first in range(len(parts)):
                for last, captures in self._row(shape.parts, 0, parts, first, (), node):
                    if last > first and (shape.is_open or self._is_end(parts, last)):
                        start = parts[first].start_byte if first else node.start_byte
                        end = node.end_byte if last == len(parts) else parts[last - 1].end_byte
                        yield self._match(start, end, captures)
                        return
                if not _MODIFIER.search(parts[first].type):
                    return

    def _is_end(self, parts: Sequence[Syntax], at: int) -> bool:
        return at == len(parts) or parts[at].type in self._trailing

    def _runs(self, reading: Reading, parts: list[Syntax]) -> Iterator[PatternMatch]:
        first = 0
        while first < len(parts) - 1:
            between = self._source[parts[first].end_byte : parts[first + 1].start_byte]
            found = None
            if between.lstrip().startswith(b",") == reading.has_commas:
                found = next(self._row(reading.shapes, 0, parts, first, (), None), None)
            if found and found[0] > first:
                yield self._match(parts[first].start_byte, parts[found[0] - 1].end_byte, found[1])
            first = max(first + 1, found[0] if found else 0)

    def _match(self, start: int, end: int, captures: Captures) -> PatternMatch:
        source = self._source
        end = start + len(source[start:end].rstrip()) if source[end - 1 : end].isspace() else end
        if self._pattern.takes_semicolon:
            end += source[end : end + 1] == b";" and source[end - 1 : end] != b";"
        elif source[end - 1 : end] == b";" and all(capture.end < end for capture in captures):
            end = start + len(source[start : end - 1].rstrip())
        return PatternMatch(start, end, {capture.name: capture for capture in reversed(captures) if capture.name})

    def _node(self, shape: Shape, node: Syntax, captures: Captures) -> Iterator[Captures]:
        if isinstance(shape, Hole):
            if node.is_named or node.type in _VALUE_KEYWORDS:
                yield from self._bind(Capture(shape.name, node.start_byte, node.end_byte, (node,)), captures)
        elif isinstance(shape, Token):
            if self._has_token(shape, (node,), 0):
                yield captures
        elif node.type != shape.kind:
            # In Rust, the pattern's last statement has no node around it unless it has its semicolon.
            if node.type == "expression_statement" and len(inside := self._trees.parts(node)) == 1:
                yield from self._node(shape, inside[0], captures)
        elif isinstance(shape, StringPattern):
            yield from self._text(shape, node, captures)
        else:
            parts = self._trees.parts(node)
            for last, bound in self._row(shape.parts, 0, parts, 0, captures, node):
                if last == len(parts) or shape.is_open:
                    yield bound

    def _has_token(self, token: Token, parts: Sequence[Syntax], at: int) -> bool:
        if at == len(parts) or not self._source.startswith(token.text, parts[at].start_byte):
            return False
        return self._trees.text(parts[at]).rstrip() == token.text

    def _text(self, shape: StringPattern, node: Syntax, captures: Captures) -> Iterator[Captures]:
        if found := shape.expression.fullmatch(self._source, node.start_byte, node.end_byte):
            options = [captures]
            for group, hole in enumerate(shape.holes, 1):
                capture = Capture(hole.name, *found.span(group))
                options = [bound for option in options for bound in self._bind(capture, option)]
            yield from options

    def _row(
        self,
        shapes: Sequence[Shape],
        step: int,
        parts: Sequence[Syntax],
        at: int,
        captures: Captures,
        parent: Syntax | None,
    ) -> Iterator[tuple[int, Captures]]:
        """Each way in which the shapes from `step` on match the parts from `at` on, with where it stops."""
        while step < len(shapes) and isinstance(token := shapes[step], Token):  # which leaves nothing to choose
            if not self._has_token(token, parts, at):
                return
            step, at = step + 1, at + 1
        if step == len(shapes):
            yield at, captures
            return
        shape = shapes[step]
        if isinstance(shape, Hole) and shape.many:
            # It takes as little as it can, but all that is left when nothing follows it.
            stops = range(len(parts) if step + 1 == len(shapes) else at, len(parts) + 1)
            if shape.block:
                stop = at + (at < len(parts) and parts[at].type == shape.block)
                stops = range(stop, stop + 1)
            following = shapes[step + 1] if step + 1 < len(shapes) else None
            for stop in stops:
                self._spend()
                if isinstance(following, Token) and not self._has_token(following, parts, stop):
                    continue
                for bound in self._bind(self._run(shape, parts, at, stop, parent), captures):
                    yield from self._row(shapes, step + 1, parts, stop, bound, parent)
            return
        if at < len(parts):
            for bound in self._node(shape, parts[at], captures):
                yield from self._row(shapes, step + 1, parts, at + 1, bound, parent)
        if isinstance(shape, Branch) and shape.is_optional and (at == len(parts) or parts[at].type != shape.kind):
            place = parts[at - 1].end_byte if at else 0
            nothing = tuple(Capture(hole.name, place, place) for hole in shape.parts if isinstance(hole, Hole))
            yield from self._row(shapes, step + 1, parts, at, captures + nothing, parent)

    def _run(self, hole: Hole, parts: Sequence[Syntax], first: int, stop: int, parent: Syntax | None) -> Capture:
        low = parts[first - 1].end_byte if first else None
        high = parts[stop].start_byte if stop < len(parts) else None
        if first == stop:
            start = end = low or high or (parent.start_byte if parent else 0)
        else:
            start, end = parts[first].start_byte, parts[stop - 1].end_byte
        room = (low or start, high or end) if parent else (start, end)
        return Capture(hole.name, start, end, parts[first:stop] if hole.name in self._pattern.repeated else (), room)

    def _spend(self) -> None:
        self._tries_left -= 1
        if self._tries_left < 0:
            raise PatternError("The pattern can match in too many ways. Use fewer `$$$` side by side.")

    def _bind(self, capture: Capture, captures: Captures) -> Iterator[Captures]:
        is_repeated = capture.name in self._pattern.repeated
        earlier = next((one for one in captures if one.name == capture.name), None) if is_repeated else None
        if earlier is None or self._is_same(earlier, capture):
            yield (*captures, capture)

    def _is_same(self, one: Capture, other: Capture) -> bool:
        if self._source[one.start : one.end] == self._source[other.start : other.end]:
            return True
        tokens = zip_longest(self._trees.tokens(one.nodes), self._trees.tokens(other.nodes))
        return bool(one.nodes and other.nodes) and all(left == right for left, right in tokens)
