"""Every key and command of the panel."""

from collections.abc import Mapping

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.widgets import Static

from app.ui.common.rows import one_line
from app.ui.dialogs.base import Dialog

KEYS = {
    "enter": "Send. During a turn, steer it",
    "tab": "Complete, or take a suggestion. During a turn, queue",
    "shift+enter, ctrl+j": "A new line",
    "esc": "Stop the turn",
    "ctrl+c": "Clear the prompt, or stop the turn",
    "up, down, ctrl+r": "Earlier prompts, and search them",
    "right": "Take the rest of an earlier prompt",
    "backspace": "In an empty prompt, drop the last attachment",
    "shift+tab": "Next approval mode. Only /mode reaches `all`",
    "pageup, pagedown": "Scroll",
    "ctrl+o": "Go through the transcript: enter unfolds, c copies",
    "ctrl+y": "Copy a code block",
    "ctrl+t": "Take the keyboard of a running command, in a pane",
    "ctrl+v": "Attach the clipboard's image",
    "ctrl+s": "Switch to the active pane's project",
    "ctrl+x": "End computer use, or a debugging run",
}


class PanelHelp(Dialog[None]):
    DEFAULT_CSS = "PanelHelp #frame { height: 90%; }"

    def __init__(self, commands: Mapping[str, str]) -> None:
        super().__init__("The agent panel", [("down", "more"), ("escape", "close")], unasked=False)
        self._commands = commands

    def body(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="bold", max_width=20)
        table.add_column(ratio=1)
        for keys, action in KEYS.items():
            table.add_row(Text(keys), Text(action))
        table.add_row()
        for name, description in self._commands.items():
            table.add_row(one_line(f"/{name}"), one_line(description))
        yield VerticalScroll(Static(table))
