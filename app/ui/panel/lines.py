"""A widget as tall as the rows that it is given."""

from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from app.ui.common.strips import as_strip


class Lines(Widget):
    """It repaints only on a change, and asks for a new layout only when its height changes."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Lines { height: 0; padding: 0 1; }"

    class Clicked(Message):
        def __init__(self, command: str) -> None:
            super().__init__()
            self.command = command

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[Text] = []

    def show(self, rows: list[Text]) -> None:
        rows = [Text.assemble(row) for row in rows]  # so that a row's base style counts in the comparison
        if rows != self._rows:
            self._rows = rows
            self.styles.height = len(rows)
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return as_strip(self._rows[y] if y < len(self._rows) else Text(), self)

    def on_click(self, event: events.Click) -> None:
        if command := event.style.meta.get("command"):
            self.post_message(self.Clicked(command))
