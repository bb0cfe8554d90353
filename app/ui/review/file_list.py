"""The files of a review, with the one under the diff's cursor marked."""

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from app.ui.common.rows import totals
from app.ui.common.strips import as_strip
from app.ui.review.file_diff import FileDiff
from app.ui.review.painter import tick


class FileList(ScrollView, can_focus=False):
    ALLOW_SELECT = False
    DEFAULT_CSS = "FileList { height: auto; overflow-x: hidden; overflow-y: auto; background: transparent; }"

    class Chosen(Message):
        def __init__(self, file: FileDiff) -> None:
            super().__init__()
            self.file = file

    def __init__(self, files: list[FileDiff], ticks: bool) -> None:
        super().__init__()
        self._files, self._ticks = files, ticks
        self._current: FileDiff | None = None

    def show(self, current: FileDiff | None) -> None:
        self.display = len(self._files) > 1
        self.virtual_size = Size(0, len(self._files))
        if current is not self._current and current in self._files:
            self._current = current
            self.scroll_to_region(Region(0, self._files.index(current) - 1, 1, 3), animate=False, immediate=True)
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        for file in self._files[self.scroll_offset.y + event.y :][:1]:
            self.post_message(self.Chosen(file))

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        return as_strip(self._entry(self._files[index]) if index < len(self._files) else Text(), self)

    def _entry(self, file: FileDiff) -> Text:
        is_current = file is self._current
        mark = Text.assemble(
            ("▸" if is_current else " ", "blue"),
            tick(file) if self._ticks else ("✓ " if file.is_viewed else "  ", "dim"),
        )
        alarming = any(note.kind in ("error", "conflict") for note in file.notes)
        numbers = (
            Text.assemble(
                ("staged " * file.is_staged, "green"),
                ("● " * bool(file.notes), "red" if alarming else "yellow"),
                totals(file.added, file.removed),
            )
            if file.is_file
            else Text()
        )
        room = max(self.scrollable_content_region.width - mark.cell_len - numbers.cell_len - 2, 4)
        name = Text(file.name if len(file.name) <= room else f"…{file.name[1 - room :]}", "bold" * is_current)
        name.truncate(room, pad=True)
        return Text.assemble(mark, name, " ", numbers)
