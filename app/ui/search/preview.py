"""A search result among the lines around it."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from app.ui.common.rows import ACCENT, QUIET, clip
from app.ui.common.strips import as_strip
from app.ui.common.syntax import Syntax
from common.text import visible
from index.messages import Hit

_LINES_ABOVE = 2
_LONGEST_LINE = 400
_WHEEL_LINES = 3
_LEXED_FROM_THE_TOP = 1_500  # for a result further down, colours start at the result
_LEXING_SECONDS = 0.01


class Preview(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Preview { width: 1fr; height: 1fr; }
    Preview.-showing { border-top: solid $primary; border-title-color: $foreground; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._hit: Hit | None = None
        self._lines: list[str] = []
        self._words: Sequence[str] = ()
        self._syntax = Syntax("", [])
        self._top = self._first_lexed = 0

    def show(self, root: Path, hit: Hit | None, words: Sequence[str]) -> None:
        self._words = words
        self.set_class(hit is not None, "-showing")
        if hit and hit is not self._hit:
            self._lines = _lines_around(root, hit)
            self._top = max(0, hit.start_line - 1 - _LINES_ABOVE)
            self._first_lexed = 0 if hit.start_line < _LEXED_FROM_THE_TOP else hit.start_line - 1
            lexed = self._lines[self._first_lexed : hit.start_line + _LEXED_FROM_THE_TOP]
            self._syntax = Syntax(hit.path, [_shown(line) for line in lexed])
            self.border_title = Text(visible(f" {hit.path}:{hit.start_line} "))
        self._hit = hit
        self._move(0)

    def turn(self, pages: int) -> None:
        self._move(pages * max(1, self.size.height - 1))

    def on_mouse_scroll_down(self) -> None:
        self._move(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._move(-_WHEEL_LINES)

    def _move(self, lines: int) -> None:
        self._top = max(0, min(self._top + lines, max(self._top, len(self._lines) - self.size.height)))
        self._lex_on()
        self.refresh()

    def on_resize(self) -> None:
        self._move(0)

    def on_mount(self) -> None:
        self._lexing = self.set_interval(_LEXING_SECONDS / 2, self._lex_on, pause=True)

    def _lex_on(self) -> None:
        """A slice at a time, between keys. The rows are painted again only once all in view have their colours."""
        last = self._top + self.size.height - self._first_lexed
        if self._syntax.spans(max(last, 0), time.monotonic() + _LEXING_SECONDS) is None:
            self._lexing.resume()
        else:
            self._lexing.pause()
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return as_strip(self._row(self._top + y), self)

    def _row(self, row: int) -> Text:
        if not self._hit or row >= len(self._lines):
            return Text()
        is_hit = self._hit.start_line <= row + 1 <= self._hit.end_line
        spans = self._syntax.spans(row - self._first_lexed, deadline=0) if row >= self._first_lexed else []
        text = Text(_shown(self._lines[row]), "" if is_hit else QUIET, spans=list(spans or ()))
        if is_hit and self._words:
            text.highlight_words(self._words, "bold underline", case_sensitive=False)
        digits = len(str(min(self._top + self.size.height, len(self._lines))))
        gutter = (f"{row + 1:>{digits}} ", QUIET), ("▌ " if is_hit else "  ", ACCENT)
        return clip(Text.assemble(*gutter, text), self.size.width)


def _shown(line: str) -> str:
    return visible(line[:_LONGEST_LINE].removesuffix("\r")).expandtabs(4)


def _lines_around(root: Path, hit: Hit) -> list[str]:
    """The file's lines, with the hit's own text, if it has any, in their place: it may be a piece of one huge line."""
    path, lines = root / hit.path, []
    with suppress(OSError):
        if path.is_file():
            lines = path.read_bytes().decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    lines += [""] * (hit.end_line - len(lines))
    if hit.text:
        lines[hit.start_line - 1 : hit.end_line] = hit.text.split("\n")
    return lines
