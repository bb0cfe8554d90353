"""The row of tabs, there only when a window has more than one."""

from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message
from textual.style import Style
from textual.widget import Widget

from app.terminal.workspace import Workspace
from app.ui.window.labels import label


class TabBar(Widget):
    ALLOW_SELECT = False

    @dataclass
    class Chosen(Message):
        index: int

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.display = self.auto_links = False
        self._workspace = workspace
        self._shown: list[tuple[str, bool, bool]] = []  # a redraw between two updates must not show another state

    def update(self) -> None:
        workspace = self._workspace
        state = [(tab.title, tab.wants_attention, tab is workspace.tab) for tab in workspace.tabs]
        if self.display and state != self._shown:
            self._shown = state
            self.refresh()

    def render(self) -> Content:
        width = self.size.width
        room = min(max(width // max(len(self._shown), 1) - 6, 4), 24)
        cells, reach = [], 0
        for index, (title, wants_attention, in_front) in enumerate(self._shown):
            mark = ("●", "$warning") if wants_attention else " "
            cell = Content.assemble(f" {index + 1} ", label(title, room), " ", mark)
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
