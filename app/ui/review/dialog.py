"""The review of a proposed change: take all of it, some hunks, or your own edit of it."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace
from textual.binding import BindingType
from textual.widgets import Input

from agent.protocol.changes import ChangeSet
from agent.protocol.diffs import shown_path
from agent.protocol.review import Review, ReviewVerdict
from app.ui.common.workers import edit_copy
from app.ui.desk import Desk
from app.ui.dialogs.hints import Hint
from app.ui.review.diff_view import in_order
from app.ui.review.screen import DiffScreen
from app.ui.review.sheet import AFTER, Note, Sheet

_LEADING_NOTES = 3


async def review_changes(desk: Desk, review: Review) -> ReviewVerdict:
    sheets = await asyncio.to_thread(sheets_of, review)
    return await ReviewDialog(desk, review, sheets).ask(desk.app) or ReviewVerdict(None)


def sheets_of(review: Review) -> list[Sheet]:
    sheets = {change.path: Sheet(change, review.root) for change in review.changes.files}
    for sheet in sheets.values():
        if sheet.change.loose_match:
            sheet.notes.append(Note(0, "loose match", sheet.change.loose_match))
    listed, elsewhere = list(sheets.values()), []
    for finding in review.findings:
        if finding.path in sheets:
            sheets[finding.path].notes.append(Note(finding.line, finding.kind, finding.text))
        else:
            place = shown_path(finding.path, review.root) + (f":{finding.line}" if finding.line else "")
            elsewhere.append(Note(0, finding.kind, f"{place}: {finding.text}"))
    if listed:  # the first few lead, and the rest must not push the diff out of sight
        listed[0].notes += elsewhere[:_LEADING_NOTES]
        if rest := elsewhere[_LEADING_NOTES:]:
            listed[0].notes.append(Note(0, "note", f"{len(rest):,} more in other files, below the diff."))
            listed[-1].notes += [note._replace(line=AFTER) for note in rest]
    return listed


class ReviewDialog(DiffScreen[ReviewVerdict]):
    BINDINGS: ClassVar[list[BindingType]] = in_order(
        ("y,Y", "accept"),
        ("n,N", "reject"),
        ("space", "toggle_hunk"),
        ("f", "toggle_file"),
    )

    def __init__(self, desk: Desk, review: Review, sheets: list[Sheet]) -> None:
        title = review.changes.title
        super().__init__(f"{review.asker} asks: {title}" if review.asker else title, sheets, ticks=True, unasked=True)
        self._desk, self._review = desk, review

    def hints(self) -> Sequence[Hint]:
        if self.commenting:
            return [("enter", "reject with this"), ("escape", "back")]
        total = sum(len(sheet.hunks) or 1 for sheet in self.sheets)
        left_out = sum(len(sheet.rejected) or sheet.skipped for sheet in self.sheets)
        hints = [("y", f"accept {total - left_out} of {total}" if left_out else "accept"), ("n", "reject")]
        hints += [("c", "say why not")] * self._review.takes_comment + [("e", "edit")]
        hints += [("space", "skip hunk")] * (total > 1) + [("f", "skip file")] * (len(self.sheets) > 1)
        return [*hints, *self.moving_hints(), ("escape", "stop" if self._review.takes_comment else "cancel")]

    def action_accept(self) -> None:
        files = tuple(change for sheet in self.sheets if (change := sheet.accepted()))
        self.dismiss(ReviewVerdict(ChangeSet(self._review.changes.title, files) if files else None))

    def action_reject(self) -> None:
        self.dismiss(ReviewVerdict(None))

    def action_comment(self) -> None:
        if self._review.takes_comment:
            self.open_comment("What should it do instead?")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(ReviewVerdict(None, event.value.strip()))

    def action_toggle_hunk(self) -> None:
        row = self.diff.current
        if row and row.hunk is not None:
            row.sheet.toggle_hunk(row.hunk)
            self._show_choice()
        elif row and (row.kind == "file" or len(row.sheet.hunks) < 2):
            self.action_toggle_file()

    def action_toggle_file(self) -> None:
        if row := self.diff.current:
            row.sheet.toggle_file()
            self._show_choice()

    def _show_choice(self) -> None:
        self.diff.repaint()
        self.show_summary()

    async def edit(self, sheet: Sheet, line: int) -> None:
        """The editor gets a copy, with the hunks that are on. The file itself stays as it is."""
        change = sheet.accepted() or sheet.change
        content = await edit_copy(self._desk, Path(change.path).name, change.after or b"", line)
        if content != change.after:
            notes = [note for note in sheet.notes if note.line < 1 and note.kind != "loose match"]
            notes.append(Note(0, "edited", "by you; errors and callers were not checked again"))
            edited = await asyncio.to_thread(Sheet, replace(change, after=content), self._review.root, notes)
            self.sheets[self.sheets.index(sheet)] = edited
            self.diff.arrange_rows()
            self.show_summary()
