"""Turns files into the rows of the screen. Nothing is painted here, so it is cheap for any number of rows."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import Literal, NamedTuple

from rich.cells import chop_cells

from agent.protocol.diffs import CONTEXT_LINES, Run
from app.ui.review.file_diff import AFTER, Annotation, FileDiff
from common.text import visible


class DiffRow(NamedTuple):
    kind: Literal["file", "hunk", "gap", "line", "note", "blank"]
    file: FileDiff
    hunk: int | None = None
    old: int | None = None  # lines, from 0
    new: int | None = None
    run: Run | None = None  # None for a line that stays
    part: int = 0  # of a wrapped line or note
    note: Annotation | None = None
    text: str = ""


def place_of(row: DiffRow) -> tuple[int, str]:
    """The line for a comment, and its first words. That on a removed line goes where it was, and says what it means."""
    if row.new is None and row.old is not None and row.run:
        return min(row.run.new.start + 1, len(row.file.new)), f"(removed line {row.old + 1}) "
    return 0 if row.new is None else row.new + 1, ""


class Layout:
    def __init__(self, files: list[FileDiff], width: int, split: bool, context: int = CONTEXT_LINES) -> None:
        self.width, self.split, self._context = width, split, context
        self.digits = len(str(max((max(len(file.old), len(file.new)) for file in files), default=0)))
        self.gutter = self.digits + 3  # a space, the number, a space and the sign
        self.rows = [row for file in files for row in self._file_rows(file)]
        if self.rows and self.rows[-1].kind == "blank":
            self.rows.pop()

    def is_split(self, file: FileDiff) -> bool:
        return self.split and bool(file.old and file.new)

    def text_width(self, file: FileDiff) -> int:
        return max(((self.width - 1) // 2 if self.is_split(file) else self.width) - self.gutter - 1, 4)

    def _file_rows(self, file: FileDiff) -> Iterator[DiffRow]:
        yield DiffRow("file", file)
        if file.is_viewed:
            return
        notes: dict[int, list[Annotation]] = {}
        for note in file.notes:
            notes.setdefault(min(note.line, len(file.new)) - 1, []).append(note)
        below = notes.pop(AFTER - 1, [])
        for note in notes.pop(-1, ()):
            yield from self._note_rows(DiffRow("note", file, note=note))
        for row in self._line_rows(file, sorted(notes, reverse=True)):
            yield from self._wrapped(row) if row.kind == "line" else (row,)
            if row.kind == "line" and row.new in notes:
                for note in notes[row.new]:
                    yield from self._note_rows(row._replace(kind="note", note=note))
        yield from [DiffRow("blank", file)] * bool(below)
        for note in below:
            yield from self._note_rows(DiffRow("note", file, note=note))
        yield DiffRow("blank", file)

    def _line_rows(self, file: FileDiff, noted: list[int]) -> Iterator[DiffRow]:
        """The hunks, and between them each line that has a note."""
        shift = done = ended = 0  # an unchanged line's old number is its new one plus `shift`
        for at, hunk in enumerate([*file.hunks, []]):
            start = max(hunk[0].new.start - self._context, ended) if hunk else len(file.new)
            while noted and noted[-1] < start:
                if (new := noted.pop()) >= done:
                    yield from [DiffRow("gap", file)] * (new > done)
                    yield DiffRow("line", file, None, new + shift, new)
                    done = new + 1
            if not hunk:
                return
            if len(file.hunks) > 1 or file.scopes[at]:
                yield DiffRow("hunk", file, at, new=hunk[0].new.start)
            elif start > done > 0:
                yield DiffRow("gap", file)
            done = start
            for run in hunk:
                yield from (DiffRow("line", file, at, new + shift, new) for new in range(done, run.new.start))
                yield from (DiffRow("line", file, at, old, new, run) for old, new in self._pairs(file, run))
                shift, done = run.old.stop - run.new.stop, run.new.stop
            following = file.hunks[at + 1 : at + 2]  # which keeps its own share of what lies between
            end = min(done + self._context, (done + following[0][0].new.start) // 2 if following else len(file.new))
            yield from (DiffRow("line", file, at, new + shift, new) for new in range(done, end))
            done = ended = end

    def _pairs(self, file: FileDiff, run: Run) -> Iterator[tuple[int | None, int | None]]:
        if self.is_split(file):
            yield from zip_longest(run.old, run.new)
        else:
            yield from ((old, None) for old in run.old)
            yield from ((None, new) for new in run.new)

    def _wrapped(self, row: DiffRow) -> Iterator[DiffRow]:
        yield row
        width = self.text_width(row.file)
        texts = (line_text(row, is_new) for is_new, at in enumerate((row.old, row.new)) if at is not None)
        parts = max(-(-len(text) // width) if text.isascii() else len(chop_cells(text, width)) for text in texts)
        yield from (row._replace(part=part) for part in range(1, parts))

    def _note_rows(self, row: DiffRow) -> Iterator[DiffRow]:
        assert row.note
        width = max(self.width - self.gutter - 3, 8)
        paragraphs = visible(f"{row.note.kind}: {row.note.text[:5000]}").expandtabs(4).split("\n")
        lines = (line for paragraph in paragraphs for line in textwrap.wrap(paragraph, width) or [""])
        pieces = (piece for line in lines for piece in chop_cells(line, width) or [""])
        yield from (row._replace(part=part, text=text) for part, text in enumerate(pieces))


NO_NEWLINE = "  (no final newline)"


def line_text(row: DiffRow, is_new: int) -> str:
    file = row.file
    at, raw, shown = (row.new, file.new, file.new_shown) if is_new else (row.old, file.old, file.old_shown)
    assert at is not None
    other = file.old if is_new else file.new
    lost_newline = row.run and other and other[-1].endswith("\n") and not raw[at].endswith("\n")
    return shown[at] + NO_NEWLINE if lost_newline else shown[at]
