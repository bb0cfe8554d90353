"""The row of tabs, there only when a window has more than one."""

from dataclasses import dataclass
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.message import Message
from textual.style import Style
from textual.widget import Widget

from app.terminal.pane_agents import AgentState
from app.terminal.workspace import Tab, Workspace
from app.ui.common.agent_states import MARKS
from app.ui.window.labels import label

_ROOM_FOR_WORDS = 20
_WORDS = {"ready to review": "review"}


class _Cell(NamedTuple):
    title: str
    state: AgentState
    wants_attention: bool
    in_front: bool


class TabBar(Widget):
    ALLOW_SELECT = False

    @dataclass
    class Chosen(Message):
        index: int

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.display = self.auto_links = False
        self._workspace = workspace
        self._shown: list[_Cell] = []  # a redraw between two updates must not show another state
        self.states: dict[Tab, AgentState] = {}

    def update(self) -> None:
        tabs, front = self._workspace.tabs, self._workspace.tab
        cells = [_Cell(tab.title, self.states.get(tab, "idle"), tab.wants_attention, tab is front) for tab in tabs]
        if self.display and cells != self._shown:
            self._shown = cells
            self.refresh()

    def render(self) -> Content:
        """States are spelt out where there is room."""
        width = self.size.width
        room = max(width // max(len(self._shown), 1) - 6, 4)
        cells, reach = [], 0
        for index, (title, state, wants_attention, in_front) in enumerate(self._shown):
            sign, colour = ("•", "$warning") if wants_attention and state == "idle" else MARKS[state]
            words = f" {_WORDS.get(state, state)}" * (room >= _ROOM_FOR_WORDS and state != "idle")
            cell = Content.assemble(
                f" {index + 1} ",
                label(title, min(room - len(words), 24)),
                " ",
                (sign + words, colour),
                " " * bool(words),
            )
            look = "bold $foreground on $background" if in_front else "$bar-quiet"
            cells.append(cell.stylize_before(look).stylize(Style.from_meta({"tab": index})))
            if in_front:
                reach = sum(one.cell_length for one in cells)
        while reach > width and len(cells) > 1:
            reach -= cells.pop(0).cell_length
        return Content().join(cells)

    def on_click(self, event: events.Click) -> None:
        if (index := event.style.meta.get("tab")) is not None:
            self.post_message(self.Chosen(index))
