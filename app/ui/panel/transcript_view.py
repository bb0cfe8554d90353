"""A window on a transcript. It mounts no widgets and measures only what is in view, so length costs nothing."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Offset, Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from app.ui.common.rows import ACCENT
from app.ui.common.strips import as_strip
from app.ui.conversation.items import Item
from app.ui.conversation.transcript import Transcript
from app.ui.messages import CopyRequested

_BLANK = Text()
_MARK = Text("▎", ACCENT)


class Place(NamedTuple):
    item: int
    row: int


class Line(NamedTuple):
    row: Text
    item: int | None = None
    chosen: bool = False


class TranscriptView(Widget, can_focus=True):
    """With the focus, it marks one item, which keys then act on."""

    ALLOW_SELECT = False
    FOCUS_ON_CLICK = False
    DEFAULT_CSS = "TranscriptView { height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,k", "step(-1)"),
        ("down,j", "step(1)"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
        ("home,g", "first"),
        ("end,G", "last"),
        ("enter,space", "fold"),
        ("c", "copy"),
    ]

    class Moved(Message):
        pass

    @dataclass
    class Chosen(Message):
        action: str  # "open" for a path and line, or "place" for code
        text: str

    def __init__(self, transcript: Transcript) -> None:
        super().__init__()
        self.transcript = transcript
        self.greeting: list[Text] = []  # shown while there is nothing else
        self._top: Place | None = None  # None follows the end
        self._chosen = 0
        self._lines: list[Line] = []
        self._strips: dict[int, tuple[Text, Strip]] = {}
        self._drag: tuple[Offset, Offset] | None = None

    @property
    def following(self) -> bool:
        return self._top is None

    @property
    def chosen(self) -> Item | None:
        items = self.transcript.items
        return items[min(self._chosen, len(items) - 1)] if items and self.has_focus else None

    @property
    def _text_width(self) -> int:
        return max(self.size.width - 2, 8)

    def show(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.follow()

    def follow(self) -> None:
        self._top = None
        self.redraw()

    def _rows(self, index: int) -> list[Text]:
        items = self.transcript.items
        rows = items[index].rows(self._text_width)
        if index == 0:
            return rows
        above = items[index - 1]
        close = items[index].compact and above.compact and len(above.rows(self._text_width)) == 1
        return rows if close else [_BLANK, *rows]

    def _shifted(self, place: Place, rows: int) -> Place:
        index, row = place.item, place.row + rows
        while row < 0 < index:
            index -= 1
            row += len(self._rows(index))
        while index < len(self.transcript.items) and row >= len(self._rows(index)):
            row -= len(self._rows(index))
            index += 1
        return Place(index, max(row, 0))

    def _first_place(self) -> Place:
        return self._top or self._shifted(Place(len(self.transcript.items), 0), -self.size.height)

    def _window(self) -> list[Line]:
        items, chosen, height = self.transcript.items, self.chosen, self.size.height
        lines: list[Line] = []
        index, skip = self._first_place()
        while index < len(items) and len(lines) < height:
            rows = self._rows(index)[skip : skip + height - len(lines)]
            lines += [Line(row) if row is _BLANK else Line(row, index, items[index] is chosen) for row in rows]
            index, skip = index + 1, 0
        return lines if items else [Line(row) for row in self.greeting]

    def redraw(self) -> None:
        """Repaint the lines that have changed."""
        if not self.size.area or self._drag:
            return
        if self._top and self._top.item >= len(self.transcript.items):  # a retry has voided what was in view
            self._top = None
        old, self._lines = self._lines, self._window()
        new = self._lines
        self._strips = {id(line.row): self._strips[id(line.row)] for line in new if id(line.row) in self._strips}
        changed = [
            y for y in range(max(len(old), len(new))) if old[y : y + 1] != new[y : y + 1] or _restyled(old, new, y)
        ]
        if changed:
            self.refresh(Region(0, changed[0], self.size.width, changed[-1] - changed[0] + 1))

    def render_line(self, y: int) -> Strip:
        line = self._lines[y] if y < len(self._lines) else Line(_BLANK)
        if line.chosen:
            return as_strip(Text.assemble(_MARK, line.row), self)
        if id(line.row) not in self._strips:
            self._strips[id(line.row)] = line.row, as_strip(Text.assemble(" ", line.row), self)
        strip = self._strips[id(line.row)][1]
        if span := self._dragged_span(y):
            before, inside, after = (strip.crop(*cells) for cells in ((0, span[0]), span, (span[1], self.size.width)))
            return Strip.join([before, inside.apply_style(Style(reverse=True)), after])
        return strip

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips = {}

    def on_resize(self) -> None:
        self._strips = {}
        self.redraw()
        self.refresh()

    def scroll_rows(self, rows: int) -> None:
        place = self._shifted(self._first_place(), rows)
        at_end = self._shifted(place, self.size.height).item >= len(self.transcript.items)
        self._top = None if at_end else place
        self._moved()

    def _moved(self) -> None:
        self.redraw()
        self.post_message(self.Moved())

    def _in_view(self) -> list[int]:
        return [line.item for line in self._lines if line.item is not None]

    def action_page(self, direction: int) -> None:
        self.scroll_rows(direction * max(self.size.height - 2, 1))
        if (in_view := self._in_view()) and self._chosen not in in_view:
            self._chosen = in_view[0 if direction < 0 else -1]
            self._moved()

    def action_step(self, direction: int) -> None:
        """Go to the next item, having scrolled through what is out of sight of this one."""
        self._chosen = min(self._chosen, len(self.transcript.items) - 1)
        if self._overhangs(direction):
            self.scroll_rows(3 * direction)
        elif 0 <= self._chosen + direction < len(self.transcript.items):
            self._chosen += direction
            for _ in range(self.size.height // 2):
                if self._overhangs(direction):
                    self.scroll_rows(direction)
            self._moved()

    def _overhangs(self, direction: int) -> bool:
        top = self._first_place()
        if direction < 0:
            return self._chosen >= 0 and top > (self._chosen, 0)
        return self._shifted(top, self.size.height).item <= self._chosen

    def action_first(self) -> None:
        self._top, self._chosen = Place(0, 0), 0
        self.scroll_rows(0)

    def action_last(self) -> None:
        self._top, self._chosen = None, len(self.transcript.items) - 1
        self._moved()

    def action_fold(self) -> None:
        if self.chosen:
            self._fold(self.transcript.items.index(self.chosen))

    def _fold(self, index: int) -> None:
        self._top = min(self._first_place(), Place(index, 0))
        self.transcript.items[index].unfolded ^= True
        self.scroll_rows(0)

    def action_copy(self) -> None:
        if self.chosen:
            self.post_message(CopyRequested(self.chosen.text))

    def watch_has_focus(self, has_focus: bool) -> None:
        self._chosen = max(self._in_view(), default=0)
        self._moved()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-3)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(3)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._drag = event.offset, event.offset
        self.capture_mouse()

    def on_mouse_release(self) -> None:
        """A dialog takes the mouse in the middle of a drag, whose end then never comes."""
        if self._drag and self.app.mouse_captured is not self:
            self._drag = None
            self.redraw()
            self.refresh()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag:
            self._drag = self._drag[0], event.offset
            self.refresh()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        """A drag copies what it covered. A click acts on a code block or a path, or folds an item."""
        self.release_mouse()
        if not self._drag:
            return
        spans = [(y, span) for y in range(len(self._lines)) if (span := self._dragged_span(y))]
        self._drag = None
        if spans:
            text = "\n".join(self.render_line(y).crop(*span).text.rstrip() for y, span in spans)
            self.post_message(CopyRequested(text))
        elif 0 <= event.y < len(self._lines) and (index := self._lines[event.y].item) is not None:
            meta = self.screen.get_style_at(*event.screen_offset).meta
            if action := next((one for one in ("open", "place") if one in meta), None):
                self.post_message(self.Chosen(action, meta[action]))
            elif code := meta.get("copy"):
                self.post_message(CopyRequested(code))
            elif index < len(self.transcript.items):
                self._fold(index)
        self.redraw()
        self.refresh()

    def _dragged_span(self, y: int) -> tuple[int, int] | None:
        if not self._drag or self._drag[0] == self._drag[1]:
            return None
        start, end = sorted(self._drag, key=lambda point: point.transpose)
        if not start.y <= y <= end.y:
            return None
        return max(start.x, 1) if y == start.y else 1, max(end.x + 1, 1) if y == end.y else self.size.width


def _restyled(old: list[Line], new: list[Line], y: int) -> bool:
    """Rich's texts are equal whatever their base style."""
    return old[y].row.style != new[y].row.style
