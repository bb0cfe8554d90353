"""What may follow the leader key, shown as soon as that is pressed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import zip_longest

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.style import Style
from textual.widget import Widget

from app.ui.messages import ActionChosen
from app.ui.window.runner import Run

_COLUMN = 19


@dataclass(frozen=True)
class MenuAction:
    label: str  # in the menu; empty for one that only the palette and the help show
    title: str
    runs: Mapping[str, Run]  # by the key that follows the leader
    shown_key: str = ""  # for a family of keys, which the palette leaves out
    repeats: bool = False

    @property
    def key(self) -> str:
        return self.shown_key or next(iter(self.runs))


ActionGroups = dict[str, tuple[MenuAction, ...]]  # by their heading


class Menu(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.display = self.auto_links = False
        self.groups: ActionGroups = {}
        self.on_toggle: Callable[[bool], None] = lambda shown: None
        self.repeating = False  # after a key that is likely to be pressed again
        self._tables: dict[int, list[Content]] = {}  # by width

    def action_for(self, key: str) -> MenuAction | None:
        return next((action for group in self.groups.values() for action in group if key in action.runs), None)

    def open(self, leader: str, *, repeating: bool = False) -> None:
        """While repeating it is brief, to stay out of the way of what is being resized."""
        self.repeating, self.display = repeating, True
        self.border_title = Content(" Resizing " if repeating else f" {leader}, then ")
        self.refresh(layout=True)
        self.on_toggle(True)

    def close(self) -> None:
        self.display = False
        self.on_toggle(False)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows(width))

    def render(self) -> Content:
        return Content("\n").join(self._rows(self.size.width))

    def on_click(self, event: events.Click) -> None:
        self.close()
        if key := event.style.meta.get("key"):
            self.post_message(ActionChosen(key))

    def _rows(self, width: int) -> list[Content]:
        if self.repeating:
            return [Content.styled("Press it again to go on, or any other key to stop.", "$bar-quiet")]
        if width not in self._tables:
            self._tables[width] = _table(self.groups, width)
        return self._tables[width]


def _table(actions: ActionGroups, width: int) -> list[Content]:
    groups = [_group(name, group) for name, group in actions.items()]
    across, rows = max(width // _COLUMN, 1), []
    column = min(width // min(across, len(groups)), _COLUMN + 5)
    for first in range(0, len(groups), across):
        rows += [Content()] * bool(first)
        for cells in zip_longest(*groups[first : first + across], fillvalue=Content()):
            rows.append(Content().join(cell.truncate(column, pad=True) for cell in cells))
    return rows


def _group(name: str, group: tuple[MenuAction, ...]) -> list[Content]:
    shown = [action for action in group if action.label]
    width = max(len(action.key) for action in shown)
    return [Content.styled(name, "$bar-quiet")] + [
        Content.assemble((action.key.ljust(width), "bold $primary"), f" {action.label}").stylize(
            Style.from_meta({"key": action.key})
        )
        for action in shown
    ]
