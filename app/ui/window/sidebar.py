"""The place of the agent panel, beside the panes."""

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widget import Widget

_MIN_PANEL_COLUMNS, _MIN_PANE_COLUMNS = 30, 20


class Divider(Widget):
    ALLOW_SELECT = False

    @dataclass
    class Dragged(Message):
        x: int

    def render(self) -> str:
        return "\n".join("│" * self.size.height)

    def on_mouse_down(self) -> None:
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self.post_message(self.Dragged(event.screen_x))

    def on_mouse_up(self) -> None:
        self.release_mouse()


class Sidebar(Widget):
    class Resized(Message):
        pass

    def __init__(self) -> None:
        self.divider = Divider()
        super().__init__(self.divider)
        self.display = self.zoomed = False
        self.focus_target: Widget | None = None
        self.share: float | None = None

    @property
    def has_keyboard(self) -> bool:
        focused = self.screen.focused if self.display and self.is_attached else None
        return focused is not None and self in focused.ancestors

    def columns(self, total: int) -> int:
        """How many it takes of the window's. Where both cannot fit, it takes all or, out of use, none."""
        if not self.display:
            return 0
        if self.zoomed or total < _MIN_PANEL_COLUMNS + _MIN_PANE_COLUMNS:
            return total
        wanted = round(total * self.share) if self.share else min(max(total * 2 // 5, 42), 90)
        return min(max(wanted, _MIN_PANEL_COLUMNS), total - _MIN_PANE_COLUMNS)

    def widen(self, columns: int) -> None:
        if self.display:
            self._set_columns(self.columns(self.app.size.width) + columns)

    def give_way(self) -> None:
        """The terminal is about to get the keyboard, so it must be in view."""
        self.zoomed = False
        if self.columns(total := self.app.size.width) == total:
            self.display = False

    def on_divider_dragged(self, event: Divider.Dragged) -> None:
        self._set_columns(self.app.size.width - event.x)

    def _set_columns(self, columns: int) -> None:
        self.share = max(columns, 1) / self.app.size.width
        self.post_message(self.Resized())
