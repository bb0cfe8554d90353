"""Reads a pattern into the shape that it stands for."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from common.errors import WtermError
from index.fragments.languages import is_too_deep
from index.structural.metavariables import Hole, Spelling, spellings, split
from index.structural.nodes import Syntax
from index.structural.scaffolds import Role, Scaffold, ladder
from index.structural.trees import Trees, has_optional_parentheses, is_string

MAX_CHARACTERS = 2_000
MAX_HOLES = 30

_DECLARATION = re.compile(r"declaration|definition|local_function|signature|function_item|lambda_expression")
_BLOCKS = ("block", "body_statement", "block_body", "then")
_BODY = re.compile(r"block|body|compound|_list$|^end$|^[{}]$")


class PatternError(WtermError):
    pass


class Token(NamedTuple):
    kind: str
    text: bytes


class StringPattern(NamedTuple):
    """A string with holes in it."""

    kind: str
    expression: re.Pattern[bytes]
    holes: tuple[Hole, ...]


class Branch(NamedTuple):
    kind: str
    parts: tuple["Shape", ...]
    is_open: bool = False  # the pattern is only its head, and says nothing of what follows
    is_optional: bool = False  # a list that may be absent from the code, as Ruby's arguments may


Shape = Hole | Token | StringPattern | Branch


@dataclass(frozen=True)
class Reading:
    """One or more neighbouring nodes."""

    shapes: tuple[Shape, ...]
    has_commas: bool = False


@dataclass(frozen=True)
class Pattern:
    language: str
    readings: tuple[Reading, ...]
    names: frozenset[str]
    repeated: frozenset[str]
    literals: tuple[bytes, ...]  # text that every match holds
    takes_semicolon: bool


def tidy(code: str) -> str:
    return textwrap.dedent(code.removeprefix("\ufeff").replace("\r\n", "\n")).strip()


def compile_pattern(text: str, language: str) -> Pattern:
    if len(text) > MAX_CHARACTERS:
        raise PatternError(f"A pattern may have at most {MAX_CHARACTERS:,} characters.")
    text = tidy(text)
    if is_too_deep(language, text.encode(errors="replace")):
        raise PatternError("The pattern is nested too deeply.")
    pieces = split(text, language)
    holes = [piece for piece in pieces if isinstance(piece, Hole)]
    if len(holes) > MAX_HOLES:
        raise PatternError(f"A pattern may have at most {MAX_HOLES} metavariables.")
    if not "".join(piece for piece in pieces if isinstance(piece, str)).strip():
        raise PatternError("The pattern cannot be parsed into a shape: it needs some code beside its metavariables.")
    try:
        readings = _climb(ladder(language, text), spellings(pieces, language), language)
    except RecursionError:
        raise PatternError("The pattern is nested too deeply.") from None
    if not readings:
        raise PatternError(
            f"The pattern cannot be parsed as {language}: it is no statement, expression, class member or top-level "
            "declaration. Write whole code with its brackets closed, such as `$OBJECT.close($$$ARGUMENTS)`."
        )
    literals = set.intersection(*({*_literals(reading.shapes)} for reading in readings))
    names = Counter(hole.name for hole in holes if hole.name)
    repeated = frozenset(name for name, count in names.items() if count > 1)
    longest_first = tuple(sorted(literals, key=lambda literal: (-len(literal), literal)))
    return Pattern(language, tuple(readings), frozenset(names), repeated, longest_first, text.endswith(";"))


def _climb(rungs: list[Scaffold], ways: list[Spelling], language: str) -> list[Reading]:
    """The first rung that accepts the pattern wins."""
    for rung in rungs:
        if reading := _read(rung, ways, language):
            if _may_be_arithmetic(rung, ways[0]):
                return _climb([one for one in rungs if one.role == "expression"], ways, language) or [reading]
            roles = _other_roles(rung, reading)
            others = (_read(other, ways, language) for other in rungs if other.role in roles)
            return list(dict.fromkeys([reading, *filter(None, others)]))
    return []


def _read(rung: Scaffold, ways: list[Spelling], language: str) -> Reading | None:
    return next(filter(None, (_PatternReader(rung, way, language).read() for way in ways)), None)


def _other_roles(rung: Scaffold, reading: Reading) -> tuple[Role, ...]:
    """Where else the same code has another kind of node: a local function is a method in a class."""
    kind = first.kind if isinstance(first := reading.shapes[0], Branch) else ""
    if _DECLARATION.search(kind) or rung.role in ("member", "header"):
        return ("member", "top", "header")
    return ("expression",) if kind in ("throw_statement", "object_creation_expression") else ()


def _may_be_arithmetic(rung: Scaffold, spelling: Spelling) -> bool:
    """C reads `a * b;` as a declaration, but the semicolon was ours."""
    is_ours = rung.role == "statement" and rung.after.startswith(";")
    return is_ours and re.fullmatch(rb"\w+( [*&]+ |[*&]+)[^=]+", spelling.source) is not None


def _literals(shapes: Sequence[Shape]) -> Iterator[bytes]:
    for shape in shapes:
        if isinstance(shape, Token) and b"\n" not in shape.text:
            yield shape.text
        elif isinstance(shape, Branch):
            yield from _literals(shape.parts)


class _PatternReader:
    """One spelling of the pattern, in one scaffold."""

    def __init__(self, rung: Scaffold, spelling: Spelling, language: str) -> None:
        self._rung, self._trees = rung, Trees(language, rung.before.encode() + spelling.source + rung.after.encode())
        offset = len(rung.before)
        self._start = offset + len(spelling.source) - len(spelling.source.lstrip())
        self._end = offset + len(spelling.source.rstrip())
        self._holes = [(start + offset, end + offset, hole) for start, end, hole in spelling.holes]
        self._unplaced = set(range(len(self._holes)))
        self._fits = True

    def read(self) -> Reading | None:
        trees = self._trees
        if trees.root.has_error:
            return None
        parent: Syntax = trees.root
        while len(run := self._within(parent)) == 1 and self._may_descend(run[0]):
            parent = run[0]
        if not run or run[0].start_byte < self._start:
            return None
        shapes = self._shapes(run, self._start - 1, self._end + 1)
        if not self._fits or self._unplaced or all(isinstance(shape, Hole) for shape in shapes):
            return None
        between = trees.source[run[0].end_byte : run[1].start_byte] if len(run) > 1 else b""
        return Reading(shapes, between.lstrip().startswith(b","))

    def _within(self, node: Syntax) -> list[Syntax]:
        return [part for part in self._trees.parts(node) if part.start_byte < self._end and part.end_byte > self._start]

    def _may_descend(self, node: Syntax) -> bool:
        """Go down to the smallest node that is the whole pattern."""
        if not node.child_count or (is_string(node.type) and node.start_byte >= self._start):
            return False
        inside = self._within(node)
        if not inside or inside[0].start_byte > self._start >= node.start_byte:
            return node.start_byte < self._start
        if node.start_byte < self._start:
            return True
        # A lone `return` or `break` is its statement, and `f();` is more than its call.
        return len(inside) == 1 and inside[0].is_named and inside[0].end_byte >= self._end

    def _shapes(self, nodes: Sequence[Syntax], after: int, before: int) -> tuple[Shape, ...]:
        """The shapes of some siblings, with each `$$$` that was left out between them."""
        shapes: list[Shape] = []
        for node in nodes:
            shapes += self._left_out(after, node.start_byte)
            shapes.append(self._shape(node))
            after = node.end_byte
        return (*shapes, *self._left_out(after, before))

    def _left_out(self, low: int, high: int) -> list[Hole]:
        found = [at for at in sorted(self._unplaced) if low <= self._holes[at][0] == self._holes[at][1] <= high]
        self._unplaced.difference_update(found)
        return [self._holes[at][2] for at in found]

    def _shape(self, node: Syntax) -> Shape:
        trees, start, end = self._trees, node.start_byte, min(node.end_byte, self._end)
        text = trees.source[start:end].rstrip()
        is_list = has_optional_parentheses(trees.language, node)
        for at, (first, last, hole) in enumerate(self._holes):
            covers = start + len(text) == last or (hole.many and text == trees.source[first:last] + b";")
            if first == start and last > first and covers and not is_list:
                self._unplaced.discard(at)
                return hole._replace(block=node.type) if hole.many and node.type in _BLOCKS else hole
        if not node.child_count or is_string(node.type) or self._hides_text(node):
            return self._literal(node.type, start, start + len(text))
        parts = trees.parts(node)
        inside = [part for part in parts if part.start_byte < self._end]
        is_open = any(part.type != ";" for part in parts[len(inside) :])
        if is_open and not (self._rung.role == "header" and _BODY.search(parts[-1].type)):
            self._fits = False
        shapes = self._shapes(inside, start + 1, node.end_byte - 1)
        is_optional = is_list and all(isinstance(shape, Hole) and shape.many for shape in shapes)
        return Branch(node.type, shapes, is_open, is_optional)

    def _hides_text(self, node: Syntax) -> bool:
        """Some grammars give no node to part of a literal, such as the digits of CSS's `10px`."""
        edges = [node.start_byte, *(edge for child in node.children for edge in (child.start_byte, child.end_byte))]
        edges.append(node.end_byte)
        gaps = b"".join(self._trees.source[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return bool(gaps.strip(b" \t\n;\\"))

    def _literal(self, kind: str, start: int, end: int) -> Token | StringPattern:
        source, texts, holes = self._trees.source, [], []
        for at, (first, last, hole) in enumerate(self._holes):
            if start <= first < last <= end:
                self._unplaced.discard(at)
                texts.append(re.escape(source[start:first]))
                holes.append(hole)
                start = last
        if not holes:
            return Token(kind, source[start:end])
        # Each hole ends where the next text first fits, and never gives that up: matching stays linear.
        runs = [b"(.*?)" if hole.many else b"(.+?)" for hole in holes]
        middle = b"".join(b"(?>%b%b)" % pair for pair in zip(runs, texts[1:], strict=False))
        expression = texts[0] + middle + runs[-1] + re.escape(source[start:end])
        return StringPattern(kind, re.compile(expression, re.DOTALL), tuple(holes))
