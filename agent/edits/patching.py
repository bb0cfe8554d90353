"""Places the hunks of a patch in a file, and applies them."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from agent.edits.changes import EditError
from agent.edits.diffs import Run
from agent.edits.fitting import Edited, describe_match, fit
from agent.edits.indentation import depth_of
from agent.edits.matching import Finder, Match, Place, plain
from agent.edits.patch_format import Hunk
from agent.edits.similarity import ambiguity, miss, similar_place
from agent.edits.text_file import Splice, TextFile

MAX_HUNKS = 1000
_REMEDY = "Add lines of context, or an `@@` line that names the enclosing function or class."


def apply_hunks(name: str, content: bytes, hunks: list[Hunk]) -> Edited:
    """Every hunk is placed in the text as it was, so one can never match what another wrote."""
    if len(hunks) > MAX_HUNKS:
        raise EditError(f"The patch has over {MAX_HUNKS:,} hunks for {name}. Split it, or use write.")
    file = TextFile(name, content)
    finder = Finder(file)
    splices: list[Splice] = []
    notes, done = [], 0
    for number, hunk in enumerate(hunks, 1):
        old, new, runs = _sides(hunk)
        match, place = _locate(finder, hunk, f"Hunk {number}", "".join(old), "".join(new), done)
        fitted = list(fit(file, place, old, new, runs))
        splices += fitted
        notes.append(describe_match(file, match, place))
        done = max(place.start + bool(old), fitted[-1].end if fitted else 0)
    splices.sort(key=lambda splice: splice[:2])
    for first, second in pairwise(splices):
        if second.start < first.end:
            raise EditError(f"Two hunks change line {file.line_at(second.start) + 1} of {name}. Join them into one.")
    return Edited(file.spliced(splices), "; ".join(filter(None, notes)))


def _sides(hunk: Hunk) -> tuple[list[str], list[str], list[Run]]:
    old: list[str] = []
    new: list[str] = []
    runs = []
    for is_context, group in groupby(hunk.lines, key=lambda line: line[0] == " "):
        old_start, new_start = len(old), len(new)
        for line in group:
            text = line[1:].removeprefix("\ufeff") + "\n"
            old += [text] * (line[0] != "+")
            new += [text] * (line[0] != "-")
        if not is_context:
            runs.append(Run(range(old_start, len(old)), range(new_start, len(new))))
    return old, new, runs


def _locate(finder: Finder, hunk: Hunk, what: str, old: str, new: str, done: int) -> tuple[Match, Place]:
    file = finder.file
    anchors = _anchor_rows(file, hunk.anchors, what)
    if old:
        found = [_places_under(finder, hunk, old, anchor) for anchor in anchors]
        match = min((match for match, places in found if places), key=list(Match).index, default=Match.SIMILARITY)
        places = sorted({place for how, some in found if how is match for place in some})
    else:  # with nothing to match, lines go in after the anchor, or else at the end
        ends = [len(file.text) if hunk.at_end or row is None else file.starts[row + 1] for row in anchors]
        match, places = Match.EXACT, sorted({Place(end, end) for end in ends})
    if not places and not hunk.at_end:
        blocks = (range(len(file.lines)) if row is None else _block(file, row) for row in anchors[:20])
        places = sorted({place for block in blocks if (place := similar_place(file, old, new, block))})
    if not places:
        where = " at the end" if hunk.at_end else f" under `@@ {hunk.anchors[-1]}`" if hunk.anchors else ""
        raise miss(file, f"The text of {what.lower()}{where}", old, new)
    # Hunks come in the file's order, as a rule: that tells twins apart, but a hunk out of order is still found.
    places = [place for place in places if place.start >= done] or places
    if len(places) > 1:
        raise ambiguity(file, what, [file.line_at(place.start) for place in places], _REMEDY)
    return match, places[0]


def _places_under(finder: Finder, hunk: Hunk, old: str, anchor: int | None) -> tuple[Match, list[Place]]:
    file = finder.file
    for match, places in finder.places(old, whole_lines=True):
        if hunk.at_end:
            end = len(file.text.rstrip())
            places = [place for place in places if place.end >= end][-1:]
        if anchor is not None:
            places = _nearest_to_anchor(file, places, anchor)
        if places:
            return match, places
    return Match.SIMILARITY, []


def _nearest_to_anchor(file: TextFile, places: list[Place], anchor: int) -> list[Place]:
    block = _block(file, anchor)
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


def _block(file: TextFile, row: int) -> range:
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


def _anchor_rows(file: TextFile, anchors: list[str], what: str) -> list[int | None]:
    """The lines that the last anchor may mean, each anchor being looked for below the one before it."""
    rows: list[int] = []
    for anchor in anchors:
        found = next(filter(None, _rows_like(file, anchor, rows[0] + 1 if rows else 0)), [])
        if not found:
            raise miss(file, f"The anchor `@@ {anchor}` of {what.lower()}", anchor)
        if len(found) > 100:
            raise EditError(f"`@@ {anchor}` is on {len(found)} lines of {file.name}. {_REMEDY}")
        rows = sorted({next(row for row in found if row > above) for above in rows if above < found[-1]}) or found
    return [*rows] or [None]


def _rows_like(file: TextFile, anchor: str, first: int) -> Iterator[list[int]]:
    rows = range(first, len(file.lines))
    yield [row for row in rows if file.lines[row].strip() == anchor]
    words = re.escape(plain(anchor).rstrip(":{ ") or anchor)
    for pattern in (re.compile(rf"^{words}(?!\w)"), re.compile(rf"(?<!\w){words}(?!\w)")):
        yield [row for row in rows if pattern.search(plain(file.lines[row]))]
