"""How each row of a diff looks."""

import re
import time
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz import fuzz, process
from rich.cells import chop_cells
from rich.text import Span, Text

from agent.protocol.diffs import differences
from agent.protocol.review import OTHER_DRAFT
from app.ui.common.rows import totals
from app.ui.review.file_diff import FileDiff
from app.ui.review.layout import DiffRow, Layout, line_text

_WORD = re.compile(r"\w+|\s+|.")
_NOTE_COLOURS = {
    "error": "red",
    "warning": "yellow",
    "loose match": "yellow",
    "conflict": "red",
    "author uncertain": "yellow",
    OTHER_DRAFT: "yellow",
    "caller": "cyan",
    "agent": "magenta",
    "passed": "green",
    "failed": "red",
    "failed, before later changes": "yellow",
    "passed, before later changes": "yellow",
    "not run": "yellow",
}


class Tints(NamedTuple):
    """Styles, each for the old side and the new. Text is set too, to stay legible on any terminal background."""

    line: tuple[str, str]
    word: tuple[str, str]


def tints_for(dark: bool, true_colour: bool) -> Tints:
    shades = {
        (True, True): ("#3c1f23", "#17321f", "#782d33", "#245c33"),
        (False, True): ("#ffebe9", "#e0f8e5", "#ffbfbc", "#a6e9b5"),
        (True, False): ("color(52)", "color(22)", "color(88)", "color(28)"),
        (False, False): ("color(224)", "color(194)", "color(217)", "color(157)"),
    }[dark, true_colour]
    old, new, old_word, new_word = (f"color({253 if dark else 235}) on {shade}" for shade in shades)
    return Tints((old, new), (f"not dim {old_word}", f"not dim {new_word}"))


def tick(file: FileDiff, hunk: int | None = None) -> Text:
    if file.is_fixed and not file.skipped:
        return Text("  ")
    if file.skipped or hunk in file.rejected:
        return Text("✗ ", "red")
    return Text("◐ ", "yellow") if hunk is None and file.rejected else Text("✓ ", "green")


class Painter:
    def __init__(self, layout: Layout, tints: Tints, ticks: bool) -> None:
        self._layout, self._tints, self._ticks = layout, tints, ticks
        self.lexing_seconds = 0.0  # what is left to spend on syntax colours

    def syntax(self, row: DiffRow, is_new: int) -> list[Span]:
        """Empty if the lexer has not got that far, and the time is spent."""
        at = row.new if is_new else row.old
        if at is None:
            return []
        start = time.monotonic()
        spans = (row.file.new_syntax if is_new else row.file.old_syntax).spans(at, start + self.lexing_seconds)
        self.lexing_seconds -= time.monotonic() - start
        return spans or []

    def paint(self, row: DiffRow) -> Text:
        file = row.file
        if row.kind == "file":
            facts = [
                Text(file.name, "bold"),
                totals(file.added, file.removed) if file.is_file else Text(),
                Text(", ".join(file.remarks), "yellow"),
                Text("staged" if file.is_staged else "partly staged" * bool(file.staged), "green"),
                Text("viewed" * file.is_viewed, "dim"),
            ]
            return self._ruled(row, Text("  ").join(filter(None, facts)), "━")
        if row.kind == "hunk":
            at, is_one_of_several = row.hunk or 0, len(file.hunks) > 1
            facts = [
                Text(f"hunk {at + 1} of {len(file.hunks)}" * is_one_of_several, "dim"),
                Text.assemble(("in ", "dim"), (file.scopes[at], "cyan")) if file.scopes[at] else Text(),
                Text("staged" * (at in file.staged and is_one_of_several), "green"),
            ]
            return self._ruled(row, Text("  ").join(filter(None, facts)), "┄")
        if row.kind == "gap":
            return Text("⋮".rjust(self._layout.digits + 1), "dim")
        if row.note:
            colour = _NOTE_COLOURS.get(row.note.kind, "blue")
            text = Text.assemble(" " * self._layout.gutter, ("┃ ", colour), row.text)
            if not row.part:
                text.stylize(f"bold {colour}", self._layout.gutter + 2, self._layout.gutter + 3 + len(row.note.kind))
            return text
        if row.kind == "blank":
            return Text()
        if self._layout.is_split(file):
            return Text.assemble(self._side(row, 0), ("│", "dim"), self._side(row, 1))
        return self._side(row, row.new is not None)

    def _ruled(self, row: DiffRow, title: Text, rule: str) -> Text:
        text = Text.assemble(tick(row.file, row.hunk) if self._ticks else "", title, " ")
        text.truncate(self._layout.width, overflow="ellipsis")
        return text.append(rule * (self._layout.width - text.cell_len), "dim")

    def _side(self, row: DiffRow, is_new: int) -> Text:
        layout, file = self._layout, row.file
        width, at = layout.text_width(file), row.new if is_new else row.old
        if at is None:
            return Text(" " * (layout.gutter + 1 + width))
        left_out = row.run and (file.skipped or row.hunk in file.rejected)
        whole = line_text(row, is_new)
        parts = chop_cells(whole, width)
        start, piece = sum(map(len, parts[: row.part])), "".join(parts[row.part : row.part + 1])
        text = Text(piece, "dim strike" if left_out and is_new else "")
        if not (left_out and is_new):
            for span in [*self.syntax(row, is_new), *(() if left_out else self._changed_words(row, is_new, at))]:
                if span.end > start:
                    text.stylize(span.style, max(span.start - start, 0), span.end - start)
        number = f" {'' if row.part else at + 1:>{layout.digits}} "
        sign = ("−+"[is_new], "dim" if left_out else ("red", "green")[is_new]) if row.run else (" ", "")
        style = self._tints.line[is_new] if row.run and not left_out else ""
        return Text.assemble((number, "dim"), sign, " ", text, " " * (width - text.cell_len), style=style)

    def _changed_words(self, row: DiffRow, is_new: int, at: int) -> Iterator[Span]:
        """Against the likest of the nearby lines on the other side, if one is alike at all."""
        if not row.run:
            return
        shown = (row.file.old_shown, row.file.new_shown)
        line, own, others = shown[is_new][at], row.run[is_new], row.run[1 - is_new]
        step = at - own.start
        near = others[max(min(step, len(others)) - 4, 0) : step + 5]
        twins = [shown[1 - is_new][other] for other in sorted(near, key=lambda other: abs(other - others.start - step))]
        if len(line) > 1000 or not (best := process.extractOne(line, twins, scorer=fuzz.ratio, score_cutoff=55)):
            return
        words, twin_words = _WORD.findall(line), _WORD.findall(best[0])
        starts = [0, *accumulate(map(len, words))]
        for run in differences(words, twin_words):
            if run.old:
                yield Span(starts[run.old.start], starts[run.old.stop], self._tints.word[is_new])
