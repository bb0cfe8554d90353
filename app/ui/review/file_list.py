"""The files of a review, with the one under the diff's cursor marked."""

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from app.ui.common.rows import as_strip, totals
from app.ui.review.painter import tick
from app.ui.review.sheet import Sheet


class FileList(ScrollView, can_focus=False):
    ALLOW_SELECT = False
    DEFAULT_CSS = "FileList { height: auto; overflow-x: hidden; overflow-y: auto; background: transparent; }"

    class Chosen(Message):
        def __init__(self, sheet: Sheet) -> None:
            super().__init__()
            self.sheet = sheet

    def __init__(self, sheets: list[Sheet], ticks: bool) -> None:
        super().__init__()
        self._sheets, self._ticks = sheets, ticks
        self._current: Sheet | None = None

    def show(self, current: Sheet | None) -> None:
        self.display = len(self._sheets) > 1
        self.virtual_size = Size(0, len(self._sheets))
        if current is not self._current and current in self._sheets:
            self._current = current
            self.scroll_to_region(Region(0, self._sheets.index(current) - 1, 1, 3), animate=False, immediate=True)
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        for sheet in self._sheets[self.scroll_offset.y + event.y :][:1]:
            self.post_message(self.Chosen(sheet))

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        return as_strip(self._entry(self._sheets[index]) if index < len(self._sheets) else Text(), self)

    def _entry(self, sheet: Sheet) -> Text:
        is_current = sheet is self._current
        mark = Text.assemble(("▸" if is_current else " ", "blue"), tick(sheet) if self._ticks else "")
        alarming = any(note.kind == "error" for note in sheet.notes)
        numbers = Text.assemble(
            ("● " * bool(sheet.notes), "red" if alarming else "yellow"), totals(sheet.added, sheet.removed)
        )
        room = max(self.scrollable_content_region.width - mark.cell_len - numbers.cell_len - 2, 4)
        name = Text(sheet.name if len(sheet.name) <= room else f"…{sheet.name[1 - room :]}", "bold" * is_current)
        name.truncate(room, pad=True)
        return Text.assemble(mark, name, " ", numbers)
