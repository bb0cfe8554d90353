"""Tells the user what a pane wants, and what it finished while they looked elsewhere."""

import time
from typing import TYPE_CHECKING

from app.terminal.blocks import ShellBlock
from app.terminal.ghostty.screen import Listener
from app.terminal.workspace import Pane
from app.ui.terminal.marks import duration

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp


class Audience(Listener):
    def __init__(self, window: "WtermApp", pane: Pane) -> None:
        self._window, self._pane = window, pane
        self._notified_at = 0.0

    def bell(self) -> None:
        self._window.outside.ring()
        self._mark_tab()

    def copy(self, text: str) -> None:
        if self._window.settings.terminal.clipboard_writes:
            self._window.outside.copy(text)

    def notify(self, text: str) -> None:
        if time.monotonic() > self._notified_at + 1:
            self._notified_at = time.monotonic()
            self._window.desk.alert(text)
            self._mark_tab()

    def block_ended(self, block: ShellBlock) -> None:
        window = self._window
        view = window.deck.views.get(self._pane)
        in_sight = window.host.focused and window.in_front and view and view.display and window.deck.display
        if 0 < window.settings.terminal.notify_seconds <= block.seconds and not in_sight:
            ending = f"failed with status {block.exit_status}" if block.failed else "finished"
            window.desk.alert(f"{block.command[:40]} {ending} after {duration(block.seconds)}")
            self._mark_tab()

    def _mark_tab(self) -> None:
        workspace = self._window.workspace
        if self._pane not in workspace.tab.panes and (tab := workspace.tab_of(self._pane)):
            tab.wants_attention = True
            self._window.note_output()
