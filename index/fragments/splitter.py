"""Cuts a file into fragments along its syntax tree.

A span that is too large is cut at its best place, and so on for each half. The best place is the shallowest in the
tree, then one after a blank line, then the one whose line has the least checksum. No choice depends on distance from
the top of the file, so an edit moves no cut but those right beside it.
"""

import re
from bisect import bisect_left, bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterator
from hashlib import sha256
from itertools import accumulate, pairwise
from typing import NamedTuple
from zlib import crc32

from tree_sitter import Node, Tree

FORMAT = 1  # teams share vectors only between indexes that cut alike

USUAL_SIZE = 600  # bytes, not counting indentation and line ends
SMALL_SIZE = USUAL_SIZE // 4
TINY_SIZE = USUAL_SIZE // 12
MAX_BYTES = 12_000
MAX_LINES = 200
MAX_DEPTH = 200
_BYTE_CUT = 3_000

# These belong to what follows them.
_PREFIXES = ("comment", "attribute_item", "decorator", "annotation", "heading", "_signature")
_ATTACHED = 1_000  # added to the depth of a cut that would part a comment or a header from what it introduces

# From the start of a line (or a BOM's last byte): a line that is not blank, 24 more, and up to 35 that are not blank.
_ROUGH = re.compile(rb"(?<![^\n\xbf])[^\S\n]*+\S.*+(?>(?:\n.*+){0,24})(?>(?:\n[^\S\n]*+\S.*+){0,35})")

_DEPTH_SHIFT = 34
_NEVER = 2**62


class Fragment(NamedTuple):
    start_byte: int
    end_byte: int
    start_line: int  # from 1
    end_line: int  # inclusive
    hash: bytes


def split(source: bytes, tree: Tree | None) -> list[Fragment]:
    """The fragments of a file, in order. With no tree, it is cut between lines."""
    lines = _Lines(source)
    cuts = _Cuts(lines, _syntax_depths(tree.root_node, lines) if tree else {})
    fragments = []
    spans = [(0, len(lines.bare))]
    while spans:
        first, after = lines.trimmed(*spans.pop())
        if after - first > 1 and not lines.fit(first, after):
            row = cuts.best(first, after)
            spans += [(row, after), (first, row)]
        elif first < after:
            for start, end in _byte_ranges(source, *lines.byte_range(first, after)):
                fragments.append(Fragment(start, end, first + 1, after, sha256(source[start:end]).digest()))
    return fragments


def split_roughly(source: bytes) -> list[Fragment]:
    """Fragments for a draft: a tenth of the work, as they follow only blank lines and need not survive an edit."""
    fragments, line, counted_to = [], 1, 0
    for found in _ROUGH.finditer(source, len(BOM_UTF8) * source.startswith(BOM_UTF8)):
        start, end = found.start(), found.start() + len(found[0].rstrip())
        line += source.count(b"\n", counted_to, start)
        last_line, counted_to = line + source.count(b"\n", start, end), start
        if end - start > MAX_BYTES:
            return split(source, None)
        fragments.append(Fragment(start, end, line, last_line, sha256(source[start:end]).digest()))
    return fragments


def fragment_text(content: bytes) -> str:
    return content.decode(errors="replace").replace("\r\n", "\n")


class _Lines:
    """Spans of rows, from `first` up to but not including `after`."""

    def __init__(self, source: bytes) -> None:
        body = source.removeprefix(BOM_UTF8)
        self._raw = body.split(b"\n")
        self._lengths = list(accumulate(map(len, self._raw), initial=len(source) - len(body)))
        self.bare = list(map(bytes.strip, self._raw))
        self.sizes = list(accumulate(map(len, self.bare), initial=0))

    def trimmed(self, first: int, after: int) -> tuple[int, int]:
        while first < after and not self.bare[first]:
            first += 1
        while first < after and not self.bare[after - 1]:
            after -= 1
        return first, after

    def fit(self, first: int, after: int) -> bool:
        return (
            self.sizes[after] - self.sizes[first] <= USUAL_SIZE
            and after - first <= MAX_LINES
            and self._lengths[after] - self._lengths[first] + after - first <= MAX_BYTES
        )

    def byte_range(self, first: int, after: int) -> tuple[int, int]:
        return self._lengths[first] + first, self._lengths[after] + after - 1 - self._raw[after - 1].endswith(b"\r")


def _syntax_depths(root: Node, lines: _Lines) -> dict[int, int]:
    """The rows on which a node starts afresh, each with its depth. Nodes that fit whole are not entered."""
    depths: dict[int, int] = {}
    large = [(root, 0)]
    while large:
        node, depth = large.pop()
        free_row, is_attached = node.start_point[0] + 1, True
        body = node.child_by_field_name("body")
        for child in node.named_children:
            first, (last, column) = child.start_point[0], child.end_point
            after = last + 1 if column or last == first else last
            if first >= free_row:
                depths.setdefault(first, depth + _ATTACHED * ((is_attached and first == free_row) or child == body))
            if after - first > 1 and depth < MAX_DEPTH and not lines.fit(first, after):
                large.append((child, depth + 1))
            # A comment at the end of a line belongs to that line.
            is_attached = child.type.endswith(_PREFIXES) and (first >= free_row or is_attached)
            free_row = after
    return depths


class _Cuts:
    def __init__(self, lines: _Lines, depths: dict[int, int]) -> None:
        self._lines = lines
        self._rows = sorted(depths)
        self._ranks = [self._rank(row, depths[row]) for row in self._rows]
        self._line_ranks = [0] * len(lines.bare)  # filled in where they are needed

    def _rank(self, row: int, depth: int) -> int:
        bare = self._lines.bare
        if row >= len(bare) or not bare[row]:
            return _NEVER
        above = len(bare[row - 1])  # best if blank, and good if it is a mere `}` or `///`
        return depth << _DEPTH_SHIFT | (above > 0) + (above > 3) << 32 | crc32(bare[row])

    def best(self, first: int, after: int) -> int:
        low, high = self._window(first, after, SMALL_SIZE)
        rank, row = self._best_in_syntax(low, high)
        # It is better to leave a small piece than to tie it to the head or the tail of a large neighbour.
        other_rank, other_row = self._best_in_syntax(*self._window(first, after, TINY_SIZE))
        if other_rank >> _DEPTH_SHIFT < min(rank >> _DEPTH_SHIFT, _ATTACHED):
            return other_row
        if rank < _NEVER:
            return row
        if not all(self._line_ranks[low:high]):
            self._line_ranks[low:high] = [self._rank(row, 1) for row in range(low, high)]
        return _least(self._line_ranks, low, high)

    def _window(self, first: int, after: int, margin: int) -> tuple[int, int]:
        """The rows at which a cut leaves at least `margin` on each side, or all rows if there are none."""
        sizes = self._lines.sizes
        low = bisect_left(sizes, sizes[first] + margin, first + 1, after)
        high = bisect_right(sizes, sizes[after] - margin, first + 1, after)
        return (low, high) if low < high else (first + 1, after)

    def _best_in_syntax(self, low: int, high: int) -> tuple[int, int]:
        start, stop = bisect_left(self._rows, low), bisect_left(self._rows, high)
        if start == stop:
            return _NEVER, low
        place = _least(self._ranks, start, stop)
        return self._ranks[place], self._rows[place]


def _least(ranks: list[int], start: int, stop: int) -> int:
    """The place of the least rank. Of equals, one near the middle, or repeated lines would take quadratic time."""
    middle = (start + stop) // 2
    before, rest = ranks[start:middle], ranks[middle:stop]
    least = min(rest)
    if before and (lower := min(before)) < least:
        return middle - 1 - before[::-1].index(lower)
    return middle + rest.index(least)


def _byte_ranges(source: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The range itself or, for one huge line, pieces that split no character and, if possible, no word."""
    cuts = [start]
    while end - start > MAX_BYTES and end - cuts[-1] > _BYTE_CUT:
        limit = cuts[-1] + _BYTE_CUT
        nearby = range(limit, limit - 100, -1)
        between_words = (
            at for at in nearby if source[at] < 0x80 and not source[at : at + 1].replace(b"_", b"a").isalnum()
        )
        between_characters = (at for at in nearby if source[at] & 0xC0 != 0x80)
        cuts.append(next(between_words, 0) or next(between_characters, limit))
    return ((low, high) for low, high in pairwise([*cuts, end]) if not source[low:high].isspace())
