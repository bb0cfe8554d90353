"""What may follow the leader key, shown as soon as that is pressed."""

from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.style import Style
from textual.widget import Widget

from app.ui.window import actions
from app.ui.window.actions import Action

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

_COLUMN = 19


class Menu(Widget):
    ALLOW_SELECT = False

    def __init__(self, window: "WtermApp") -> None:
        super().__init__()
        self.display = self.auto_links = False
        self._window = window
        self._brief = False

    def show(self, shown: bool, brief: bool = False) -> None:
        """A brief menu stays out of the way of what is being resized."""
        if shown:
            self._brief = brief
            self.border_title = Content(" Resizing " if brief else f" {self._window.settings.keys.leader}, then ")
            self.refresh(layout=True)
        elif self.display and (panel := self._window.side.panel):
            panel.menu_closed()
        self.display = shown

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows(width))

    def render(self) -> Content:
        return Content("\n").join(self._rows(self.size.width))

    def on_click(self, event: events.Click) -> None:
        self.show(False)
        if (key := event.style.meta.get("key")) and (action := actions.for_key(key)):
            self._window.perform(action.runs[key])

    def _rows(self, width: int) -> list[Content]:
        if self._brief:
            return [Content.styled("Press it again to go on, or any other key to stop.", "$bar-quiet")]
        return _table(width)


@cache
def _table(width: int) -> list[Content]:
    groups = [_group(name, group) for name, group in actions.GROUPS.items()]
    across, rows = max(width // _COLUMN, 1), []
    column = min(width // min(across, len(groups)), _COLUMN + 5)
    for first in range(0, len(groups), across):
        rows += [Content()] * bool(first)
        for cells in zip_longest(*groups[first : first + across], fillvalue=Content()):
            rows.append(Content().join(cell.truncate(column, pad=True) for cell in cells))
    return rows


def _group(name: str, group: tuple[Action, ...]) -> list[Content]:
    shown = [action for action in group if action.label]
    width = max(len(action.key) for action in shown)
    return [Content.styled(name, "$bar-quiet")] + [
        Content.assemble((action.key.ljust(width), "bold $primary"), f" {action.label}").stylize(
            Style.from_meta({"key": action.key})
        )
        for action in shown
    ]
