"""The `@@` lines of a patch: which line each means, and which places lie under it."""

import re
from collections.abc import Iterator

from agent.changes.text.indentation import depth_of
from agent.changes.text.matcher import Place, plain
from agent.changes.text.similarity import miss
from agent.changes.text.text_file import TextFile
from agent.protocol.changes import EditError

REMEDY = "Add lines of context, or an `@@` line that names the enclosing function or class."


def nearest_to_anchor(file: TextFile, places: list[Place], anchor: int | None) -> list[Place]:
    if anchor is None:
        return places
    block = block_of(file, anchor)
    places = [place for place in places if place.end > file.starts[anchor]]
    if adjoining := [place for place in places if place.start <= file.starts[anchor + 1]]:
        return adjoining[-1:]
    if len(block) == 1:  # it opens no block, and only says where to start looking
        return places[:1]
    if inside := [place for place in places if place.start < file.starts[block.stop]]:
        return inside
    # Text past the block may be the anchor's neighbour, but never the body of another block.
    return [
        place for place in places if depth_of(file.lines[file.line_at(place.start)]) <= depth_of(file.lines[anchor])
    ]


def block_of(file: TextFile, row: int) -> range:
    """A line, with those that are indented under it."""
    depth, last = depth_of(file.lines[row]), row
    # Closing brackets and comments end no block; nor do labels, in a language of braces.
    block_end = re.compile(r"\s*[\w@\[]" if file.lines[row].rstrip().endswith(":") else r"\s*[\w@\[](?!\w*:$)")
    for below in range(row + 1, len(file.lines)):
        line = file.lines[below]
        if line.strip() and depth_of(line) > depth:
            last = below
        elif block_end.match(line):
            break
    return range(row, last + 1)


def anchor_rows(file: TextFile, anchors: list[str], what: str) -> list[int | None]:
    """The lines that the last anchor may mean, each anchor being looked for below the one before it."""
    rows: list[int] = []
    for anchor in anchors:
        found = next(filter(None, _rows_like(file, anchor, rows[0] + 1 if rows else 0)), [])
        if not found:
            raise miss(file, f"The anchor `@@ {anchor}` of {what}", anchor)
        if len(found) > 100:
            raise EditError(f"`@@ {anchor}` is on {len(found)} lines of {file.name}. {REMEDY}")
        rows = sorted({next(row for row in found if row > above) for above in rows if above < found[-1]}) or found
    return [*rows] or [None]


def _rows_like(file: TextFile, anchor: str, first: int) -> Iterator[list[int]]:
    rows = range(first, len(file.lines))
    yield [row for row in rows if file.lines[row].strip() == anchor]
    words = re.escape(plain(anchor).rstrip(":{ ") or anchor)
    for pattern in (re.compile(rf"^{words}(?!\w)"), re.compile(rf"(?<!\w){words}(?!\w)")):
        yield [row for row in rows if pattern.search(plain(file.lines[row]))]
