"""The agent's words, which stay above a diff as that scrolls."""

from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from app.ui.common.rows import QUIET, behind, clip
from app.ui.common.strips import as_strip
from app.ui.conversation.markdown import MarkdownRows

_LONGEST = 10_000
_LABEL = Text.assemble(("┃ agent: ", "bold magenta"))


class Explanation(Widget):
    """It takes up to a sixth of the window or, once `is_open`, two thirds."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "Explanation { height: auto; margin-bottom: 1; }"

    def __init__(self, text: str) -> None:
        super().__init__()
        self.display, self.is_open, self._text = bool(text), False, text[:_LONGEST]
        self._drawn: tuple[int, list[Text]] = (0, [])

    @property
    def is_cut(self) -> bool:
        return len(self._drawn[1]) > self._most

    @property
    def rows(self) -> int:
        """With the gap below it."""
        return min(len(self._drawn[1]), self._most) + 1 if self.display else 0

    @property
    def _most(self) -> int:
        return max(self.app.size.height * (4 if self.is_open else 1) // 6 - 1, 2)

    def toggle(self) -> None:
        self.is_open = not self.is_open
        self.clear_cached_dimensions()
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        if width != self._drawn[0]:
            rows = MarkdownRows(width - _LABEL.cell_len).of(self._text)
            rows = [row for row in rows if row.plain.strip()[:1] not in ("", "╭")]  # nor a code block's top
            self._drawn = width, behind(_LABEL, rows, Text.assemble(("┃".ljust(_LABEL.cell_len), "magenta")))
        return min(len(self._drawn[1]), self._most)

    def render_line(self, y: int) -> Strip:
        row = self._drawn[1][y] if y < len(self._drawn[1]) else Text()
        if self.is_cut and y == self._most - 1:
            row = Text.assemble(clip(row, self.size.width - 2), (" …", QUIET))
        return as_strip(row, self)
