"""What both kinds of review share: the list of files beside the diff, and a line for a comment."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widgets import Input, OptionList

from app.ui.dialogs.base import Dialog
from app.ui.dialogs.hints import Hint
from app.ui.dialogs.pick import Choices
from app.ui.review.diff_view import DiffView
from app.ui.review.painting import counts, tick
from app.ui.review.sheet import Sheet
from app.ui.review.working import reporting_errors

Answer = TypeVar("Answer")

_WIDE = 110  # columns, from which the files are listed beside the diff and not above it
_LIST_WIDTH = 32


class DiffScreen(Dialog[Answer]):
    # With priority, the letters that follow `c` in one burst reach the comment.
    BINDINGS: ClassVar[list[BindingType]] = [Binding("c,C", "comment", priority=True), ("e", "edit")]
    DEFAULT_CSS = f"""
    DiffScreen #panes {{ height: 1fr; }}
    DiffScreen #panes Choices {{ max-height: 4; margin-bottom: 1; text-wrap: nowrap; text-overflow: ellipsis; }}
    DiffScreen #panes DiffView {{ width: 1fr; height: 1fr; }}
    DiffScreen #panes.-wide {{ layout: horizontal; }}
    DiffScreen #panes.-wide Choices {{ width: {_LIST_WIDTH}; max-height: 100%; margin: 0 1 0 0; }}
    DiffScreen Input {{ margin-top: 1; display: none; }}
    """

    def __init__(self, heading: str, sheets: list[Sheet], *, ticks: bool, unasked: bool) -> None:
        super().__init__(heading, unasked=unasked, full=True)
        self.sheets = sheets
        self.diff = DiffView(sheets, ticks)
        self.comment = Input(compact=True, select_on_focus=False)
        self._ticks = ticks
        self._editing = False
        self._files = Choices()
        self._panes = Container(self._files, self.diff, id="panes")

    def hints(self) -> Sequence[Hint]:
        raise NotImplementedError

    async def edit(self, sheet: Sheet, line: int) -> None:
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield self._panes
        yield self.comment

    def ready(self) -> None:
        self.set_focus(self.diff)
        self.show_hints(self.hints())

    def on_resize(self) -> None:
        self._panes.set_class(self.size.width >= _WIDE, "-wide")
        self.show_summary()

    def show_summary(self) -> None:
        """Bring the file list, the totals and the hints up to date."""
        width = _LIST_WIDTH - 1 if self._panes.has_class("-wide") else self.size.width - 5
        self._files.display = len(self.sheets) > 1
        self._files.set_options(self._entry(sheet, width) for sheet in self.sheets)
        self.on_diff_view_moved()
        totals = counts(sum(sheet.added for sheet in self.sheets), sum(sheet.removed for sheet in self.sheets))
        if errors := sum(note.kind == "error" for sheet in self.sheets for note in sheet.notes):
            totals.append(f"  {errors} new error{'s' * (errors > 1)}", "bold red")
        self.query_one("#frame").border_subtitle = Content.from_rich_text(totals, self.app.console)

    def _entry(self, sheet: Sheet, width: int) -> Text:
        mark = tick(sheet) if self._ticks else Text()
        alarming = any(note.kind == "error" for note in sheet.notes)
        flag = Text("● " if sheet.notes else "", "red" if alarming else "yellow")
        numbers = flag + counts(sheet.added, sheet.removed)
        room = max(width - mark.cell_len - numbers.cell_len - 1, 4)
        name = Text(sheet.name if len(sheet.name) <= room else f"…{sheet.name[1 - room :]}")
        name.truncate(room, pad=True)
        return Text.assemble(mark, name, " ", numbers)

    def on_diff_view_moved(self) -> None:
        if (row := self.diff.current) and row.sheet in self.sheets[: self._files.option_count]:
            self._files.highlighted = self.sheets.index(row.sheet)
        self.show_hints(self.hints())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        sheet, rows = self.sheets[event.option_index], self.diff.rows
        self.diff.seek(1, lambda at: rows[at].kind == "file" and rows[at].sheet is sheet)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        busy = self._editing or (self.comment.display and action != "decline")
        return not busy and super().check_action(action, parameters)

    def action_edit(self) -> None:
        row = self.diff.current
        if row and row.sheet.is_text and row.sheet.change.after is not None:
            nearest = row.run or (row.sheet.hunks and row.sheet.hunks[0][0])
            line = row.new if row.new is not None else nearest.new.start if nearest else 0
            self._editing = True
            self.run_worker(self._edit(row.sheet, line + 1))

    async def _edit(self, sheet: Sheet, line: int) -> None:
        with reporting_errors(self):
            await self.edit(sheet, line)
        self._editing = False

    def open_comment(self, placeholder: str, value: str = "") -> None:
        self.comment.placeholder, self.comment.value, self.comment.display = placeholder, value, True
        self.comment.cursor_position = len(value)
        self.set_focus(self.comment)
        self.diff.can_focus = False  # or a click or tab would turn the next letters into commands
        self.show_hints(self.hints())

    def close_comment(self) -> None:
        self.comment.display, self.diff.can_focus = False, True
        self.ready()

    def action_decline(self) -> None:
        if self.comment.display:
            self.close_comment()
        else:
            self.dismiss(None)

    def moving_hints(self) -> list[Hint]:
        hints = [("tab", "next hunk")] * any(len(sheet.hunks) > 1 for sheet in self.sheets)
        hints += [("right", "next file")] * (len(self.sheets) > 1)
        return [*hints, ("s", "unified" if self.diff.split else "side by side")]
