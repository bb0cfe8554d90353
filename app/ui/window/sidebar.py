"""The place of the agent panels, beside the panes. It shows that of the tab in front."""

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widget import Widget

from app.terminal.workspace import Tab, Workspace

_MIN_PANEL_COLUMNS, _MIN_PANE_COLUMNS = 30, 20
_SIDE_BY_SIDE_COLUMNS = 100  # a narrower window shows one at a time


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

    def __init__(self, workspace: Workspace) -> None:
        self.divider = Divider()
        super().__init__(self.divider)
        self.display = self.zoomed = False
        self.in_use = False  # it has the keyboard, or is about to
        self.share: float | None = None
        self.open_in: set[Tab] = set()
        self.panels: dict[Tab, tuple[Widget, Widget]] = {}  # each with the widget in it that takes the focus
        self._workspace = workspace
        self._tab: Tab | None = None

    @property
    def focus_target(self) -> Widget | None:
        return self.panels[self._tab][1] if self._tab in self.panels else None

    @property
    def has_keyboard(self) -> bool:
        focused = self.screen.focused if self.display and self.is_attached else None
        return focused is not None and self._tab in self.panels and self.panels[self._tab][0] in focused.ancestors

    def beside(self, tab: Tab, total: int) -> int:
        """The columns that it takes from a tab's panes. It takes none where it covers them, so they do not reflow."""
        if tab.home not in self.open_in or total < _SIDE_BY_SIDE_COLUMNS:
            return 0
        wanted = round(total * self.share) if self.share else min(max(total * 2 // 5, 42), 90)
        return min(max(wanted, _MIN_PANEL_COLUMNS), total - _MIN_PANE_COLUMNS)

    def lay_out(self, total: int) -> int:
        """Returns its width."""
        tab = self._workspace.tab.home
        if tab is not self._tab:
            self.give_way()
        self._tab, columns = tab, self.beside(tab, total)
        if tab in self.open_in and self.in_use and (self.zoomed or not columns):
            columns = total
        for other, (panel, _) in self.panels.items():
            panel.display = other is tab
        self.display, self.divider.display, self.styles.width = bool(columns), columns < total, columns
        return columns

    def widen(self, columns: int) -> None:
        if now := self.beside(self._workspace.tab, self.app.size.width):
            self._set_columns(now + columns)

    def give_way(self) -> None:
        """The terminal is about to get the keyboard, so it must be in view."""
        self.zoomed = self.in_use = False

    def on_divider_dragged(self, event: Divider.Dragged) -> None:
        self._set_columns(self.app.size.width - event.x)

    def _set_columns(self, columns: int) -> None:
        self.share = max(columns, 1) / self.app.size.width
        self.post_message(self.Resized())
