"""Carries a change over from the quoted text to the place where that was found."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from agent.changes.text.indentation import Reindenter
from agent.changes.text.matcher import PLAIN_PUNCTUATION, Match, TextSpan
from agent.changes.text.text_file import Splice, TextFile
from agent.protocol.diffs import Run, split_lines


class Quotation(NamedTuple):
    """Lines that were matched loosely."""

    rows: range  # where they were found
    lines: list[str]


class Edited(NamedTuple):
    content: bytes
    loose_match: str  # empty if every match was exact
    quotations: tuple[Quotation, ...] = ()


def describe_match(file: TextFile, match: Match, place: TextSpan) -> str:
    return "" if match is Match.EXACT else f"matched {match} at line {file.line_at(place.start) + 1}"


def quotation_at(file: TextFile, place: TextSpan, old: str) -> Quotation:
    rows = range(file.line_at(place.start), file.line_at(max(place.end - 1, place.start)) + 1)
    return Quotation(rows, old.removesuffix("\n").split("\n"))


def fit(file: TextFile, place: TextSpan, old: list[str], new: list[str], runs: Sequence[Run]) -> Iterator[Splice]:
    """Only the runs are written, so a line that was quoted loosely and not changed keeps the file's own text."""
    real = split_lines(file.text[place.start : place.end])
    starts = list(accumulate(map(len, real), initial=place.start))
    twin_of = _pair(old, real)
    mid_line = place.start != file.starts[file.line_at(place.start)]
    twins = {at: (old[at], real[twin]) for at, twin in twin_of.items() if old[at].strip() and (at or not mid_line)}
    reindenter = Reindenter(twins, old + new, file.indent_step)
    # Curly quotes that the model made up for the old text are made up in the new text too.
    made_up = set("".join(old)) - set("".join(real))
    straight = {code: plain for code, plain in PLAIN_PUNCTUATION.items() if chr(code) in made_up}
    new = [_with_real_comments(line, place) for line in new] if place.comments else new
    done = passed = 0
    for run in runs:
        done = next((twin_of[at] + 1 for at in range(run.old.start - 1, passed - 1, -1) if at in twin_of), done)
        replaced = [twin_of[at] for at in run.old if at in twin_of]
        first, done = (replaced[0], replaced[-1] + 1) if replaced else (done, done)
        passed = run.old.stop
        lines = (
            new[row] if mid_line and not row else reindenter.fitted(new[row], _beside(run, row)) for row in run.new
        )
        yield Splice(starts[first], starts[done], "".join(lines).translate(straight))


def _with_real_comments(line: str, place: TextSpan) -> str:
    """A comment that was misquoted, and then only carried over, keeps the file's wording."""
    for quoted, real in place.comments:
        before, found, after = line.rpartition(quoted)
        if found and (not after.strip() or quoted.endswith(("*/", "-->"))):
            return before + real + after
    return line


def _beside(run: Run, row: int) -> int:
    """The quoted line that a new one replaces, or follows."""
    return min(run.old.start + row - run.new.start, run.old.stop - 1)


def _pair(old: list[str], real: list[str]) -> dict[int, int]:
    """The real line for each quoted one. After a match by similarity, blank lines of either side may have none."""
    pairs, twin = {}, 0
    for at, line in enumerate(old):
        while line.strip() and twin < len(real) - 1 and not real[twin].strip():
            twin += 1
        if twin < len(real) and (line.strip() or not real[twin].strip()):
            pairs[at] = twin
            twin += 1
    return pairs
