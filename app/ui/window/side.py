"""The place of the agent panel, which is loaded when it is first wanted."""

import asyncio
import gc
import importlib
from typing import TYPE_CHECKING, cast

from textual import events
from textual.widget import Widget

from app.ui.desk import Panel

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

_LEAST_PANEL_COLUMNS, _LEAST_PANE_COLUMNS = 30, 20


class Divider(Widget):
    ALLOW_SELECT = False

    def render(self) -> str:
        return "\n".join("│" * self.size.height)

    def on_mouse_down(self) -> None:
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            cast(Side, self.parent).set_columns(self.app.size.width - event.screen_x)

    def on_mouse_up(self) -> None:
        self.release_mouse()


class Side(Widget):
    def __init__(self, window: "WtermApp") -> None:
        self.divider = Divider()
        super().__init__(self.divider)
        self.display = False
        self.panel: Panel | None = None
        self.zoomed = False
        self._window = window
        self._share: float | None = None
        self._opening = asyncio.Lock()

    @property
    def has_keyboard(self) -> bool:
        focused = self._window.main.focused
        return self.display and focused is not None and self in focused.ancestors

    def columns(self, total: int) -> int:
        """How many it takes of the window's. Where both cannot fit, it takes all or, out of use, none."""
        if not self.display:
            return 0
        if self.zoomed or total < _LEAST_PANEL_COLUMNS + _LEAST_PANE_COLUMNS:
            return total
        wanted = round(total * self._share) if self._share else min(max(total * 2 // 5, 42), 90)
        return min(max(wanted, _LEAST_PANEL_COLUMNS), total - _LEAST_PANE_COLUMNS)

    def set_columns(self, columns: int) -> None:
        self._share = max(columns, 1) / self._window.size.width
        self._window.arrange()

    def widen(self, columns: int) -> None:
        if self.display:
            self.set_columns(self.columns(self._window.size.width) + columns)

    async def open(self, *, show: bool = True) -> Panel:
        async with self._opening:
            if not self.panel:
                self._window.status_line.flash("Opening the agent…")
                module = await asyncio.to_thread(importlib.import_module, "app.ui.panel.panel")
                gc.freeze()  # as at the start
                self._show(show)
                await self.mount(panel := module.AgentPanel(self._window.desk))
                self.panel = panel
                self._window.status_line.flash("")
            self._show(show or self.display)
            return self.panel

    def take_focus(self) -> None:
        self._window.router.set_mode(None)
        if self.panel:
            self.panel.focus_prompt()

    def give_way(self) -> None:
        """The terminal is about to get the keyboard, so it must be in sight."""
        self.zoomed = False
        if self.columns(total := self._window.size.width) == total:
            self.display = False

    async def toggle(self) -> None:
        if self.display:
            self._window.desk.focus_terminal()
            self._show(False)
        else:
            await self.open()
            self.take_focus()

    async def discard(self) -> None:
        """Drop a panel that has failed. The next `open` makes a new one."""
        self.panel = None
        self._window.desk.focus_terminal()
        self._window.desk.show_agent_status("")
        self._show(False)
        await self.remove_children("AgentPanel")

    def _show(self, shown: bool) -> None:
        self.display = shown
        self._window.arrange()
