"""A row of keys and what they do."""

from collections.abc import Sequence

from textual.content import Content
from textual.geometry import Size
from textual.style import Style
from textual.widget import Widget

Hint = tuple[str, str]  # a key as Textual names it, and what it does

_LABELS = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→", "slash": "/", "question_mark": "?"}
_LABELS |= {"plus": "+", "minus": "−"}
_GAP = "  "


class KeyHints(Widget):
    """It wraps between hints, and a click on one presses its key."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "KeyHints { height: auto; }"

    def __init__(self, hints: Sequence[Hint] = ()) -> None:
        super().__init__()
        self.auto_links = False
        self.hints = tuple(hints)

    def show(self, hints: Sequence[Hint]) -> None:
        if tuple(hints) != self.hints:
            self.hints = tuple(hints)
            self.refresh(layout=True)

    def _rows(self, width: int) -> list[Content]:
        rows: list[Content] = []
        for key, action in self.hints:
            hint = Content.assemble((_LABELS.get(key, key), "bold"), (f" {action}", "dim"))
            hint = hint.stylize(Style.from_meta({"@click": f"app.simulate_key({key!r})"}))
            if rows and rows[-1].cell_length + len(_GAP) + hint.cell_length <= width:
                rows[-1] = Content(_GAP).join([rows[-1], hint])
            else:
                rows.append(hint)
        return rows

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(1, len(self._rows(width)))

    def render(self) -> Content:
        return Content("\n").join(self._rows(self.size.width))
