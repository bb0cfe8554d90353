"""Places the hunks of a patch in a file, and applies them."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from agent.changes.text.indentation import depth_of
from agent.changes.text.matcher import Finder, Match, TextSpan, plain
from agent.changes.text.patch_format import Hunk
from agent.changes.text.similarity import ambiguity, miss, similar_place
from agent.changes.text.text_file import Splice, TextFile
from agent.changes.text.transfer import Edited, describe_match, fit, quotation_at
from agent.protocol.changes import EditError
from agent.protocol.diffs import Run

REMEDY = "Add lines of context, or an `@@` line that names the enclosing function or class."


def nearest_to_anchor(file: TextFile, places: list[TextSpan], anchor: int | None) -> list[TextSpan]:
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


MAX_HUNKS_TIMES_LINES = 10_000_000


class _Sides(NamedTuple):
    old: list[str]
    new: list[str]
    runs: list[Run]


class _Found(NamedTuple):
    sides: _Sides
    match: Match
    places: list[TextSpan]  # in order


def apply_hunks(name: str, content: bytes, hunks: list[Hunk]) -> Edited:
    """Every hunk is placed in the text as it was, so one can never match what another wrote."""
    file = TextFile(name, content)
    if len(hunks) > 1 and len(hunks) * len(file.lines) > MAX_HUNKS_TIMES_LINES:
        raise EditError(f"The patch has too many hunks for a file as long as {name}. Send it in parts.")
    finder = Finder(file)
    found = [_find(finder, hunk, f"hunk {number}") for number, hunk in enumerate(hunks, 1)]
    splices: list[Splice] = []
    notes, loose = [], []
    for one, place in zip(found, _settle(file, found), strict=True):
        splices += fit(file, place, *one.sides)
        notes.append(describe_match(file, one.match, place))
        if one.match is not Match.EXACT:
            loose.append(quotation_at(file, place, "".join(one.sides.old)))
    splices.sort(key=lambda splice: splice[:2])
    for first, second in pairwise(splices):
        if second.start < first.end:
            raise EditError(f"Two hunks change line {file.line_at(second.start) + 1} of {name}. Join them into one.")
    return Edited(file.spliced(splices), "; ".join(filter(None, notes)), tuple(loose))


def _settle(file: TextFile, found: list[_Found]) -> Iterator[TextSpan]:
    """Hunks come in the file's order, as a rule. That tells twins apart, but a hunk out of order is still found."""
    latest = [len(file.text) + 1]  # where each hunk may start at the latest, from the last to the first
    for one in reversed(found):
        latest.append(max((place.start for place in one.places if place.start < latest[-1]), default=latest[-1]))
    done = -1
    for number, (one, limit) in enumerate(zip(found, reversed(latest[:-1]), strict=True), 1):
        places = [place for place in one.places if place.start > done] or one.places
        places = [place for place in places if place.start < limit] or places
        if len(places) > 1:
            raise ambiguity(file, f"Hunk {number}", [file.line_at(place.start) for place in places], REMEDY)
        done = places[0].start - (not one.sides.old)
        yield places[0]


def _find(finder: Finder, hunk: Hunk, what: str) -> _Found:
    file = finder.file
    anchors = anchor_rows(file, hunk.anchors, what)
    for sides in map(_sides, _readings(hunk.lines, bool(hunk.anchors))):
        old = "".join(sides.old)
        if not old:  # with nothing to match, lines go in after the anchor, or else at the end
            ends = {len(file.text) if hunk.at_end or row is None else file.starts[row + 1] for row in anchors}
            return _Found(sides, Match.EXACT, [TextSpan(end, end) for end in sorted(ends)])
        for match, places in finder.places(old, whole_lines=True):
            if hunk.at_end:
                end = len(file.text.rstrip())
                places = [place for place in places if place.end >= end][-1:]
            if places := sorted({place for row in anchors for place in nearest_to_anchor(file, places, row)}):
                return _Found(sides, match, places)
    new = "".join(sides.new)
    blocks = (range(len(file.lines)) if row is None else block_of(file, row) for row in anchors)
    if not hunk.at_end and (places := sorted({it for block in blocks if (it := similar_place(file, old, new, block))})):
        return _Found(sides, Match.SIMILARITY, places)
    where = " at the end" if hunk.at_end else f" under `@@ {hunk.anchors[-1]}`" if hunk.anchors else ""
    raise miss(file, f"The text of {what}{where}", old, new)


def _readings(lines: list[str], anchored: bool) -> Iterator[list[str]]:
    """The hunk as written; then with its blank context taken for layout, or for a new line that lost its `+`."""
    groups = [list(group) for _, group in groupby(lines, key=lambda line: not line.strip())]
    corrected = []
    for at, group in enumerate(groups):
        if group[0].strip():
            corrected += group
        elif 0 < at < len(groups) - 1:
            corrected += ["+"] * len(group) if groups[at - 1][-1][0] == groups[at + 1][0][0] == "+" else group
    # Under an anchor, blank lines alone are too little to go by.
    if not anchored or any(line[0] != "+" for line in corrected):
        yield lines
    yield corrected


def _sides(lines: list[str]) -> _Sides:
    old, new, runs = sides = _Sides([], [], [])
    for is_context, group in groupby(lines, key=lambda line: line[0] == " "):
        old_start, new_start = len(old), len(new)
        for line in group:
            text = line[1:].removeprefix("\ufeff") + "\n"
            if line[0] != "+":
                old.append(text)
            if line[0] != "-":
                new.append(text)
        if not is_context:
            runs.append(Run(range(old_start, len(old)), range(new_start, len(new))))
    return sides
