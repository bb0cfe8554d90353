"""Shows a program. While nothing covers it, changed rows skip Textual and go straight to the outer terminal."""

from typing import Protocol

from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from app.terminal.ghostty.encoder import encode_key, encode_paste
from app.terminal.ghostty.frames import Cursor
from app.terminal.links import Link
from app.terminal.program import Program
from app.terminal.rows import Row
from app.terminal.scrollback import Browser
from app.terminal.selection import Selection
from app.terminal.shell import ShellProgram
from app.ui.terminal import marks
from app.ui.terminal.strips import strip_of
from app.ui.tty.painter import Pacer, changed_rows, draw_rows
from app.ui.tty.terminal import OuterTerminal
from common.errors import WtermError


class Surface(Protocol):
    """Where a view's rows go when they skip Textual."""

    outer: OuterTerminal

    def uncovered(self, view: "TerminalView") -> bool: ...

    def draw(self, frame: str) -> None: ...

    def update_bars_soon(self) -> None: ...


class TerminalView(Widget, can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False

    def __init__(self, surface: Surface, program: Program) -> None:
        super().__init__()
        self._surface = surface
        self.program = program
        self.blocks = program.blocks if isinstance(program, ShellProgram) else None
        self.selection: Selection | None = None  # by the mouse
        self.browser: Browser | None = None
        self.labels: dict[str, Link] = {}
        self.pacer = Pacer(program, surface.outer, self.paint)
        self._rows: list[Row] = []  # as the outer terminal has them, or will once Textual has painted
        self._badges: tuple[object, list[marks.Badge]] = (None, [])

    def on_unmount(self) -> None:
        self.pacer.stop()
        self.program.pty.background = True

    @property
    def outer_cursor(self) -> Cursor | None:
        cursor, region = self.program.frames.cursor, self.region
        if self.browser:
            cursor = Cursor(self.browser.cursor.column, self.browser.cursor.row - self.program.screen.top, 2)
        if not cursor or not region.contains(region.x + cursor.column, region.y + cursor.row):
            return None
        return Cursor(region.x + cursor.column, region.y + cursor.row, cursor.shape)

    def type(self, data: bytes) -> None:
        stale = self.selection or self.program.screen.scrolled_back
        self.selection = None
        self.program.type(data)
        self.pacer.typed()
        if stale:
            self.paint()

    def scroll_rows(self, rows: int) -> None:
        self.program.screen.scroll_to(self.program.screen.top + rows)
        self.pacer.changed()

    def paint(self) -> None:
        self._paint()
        self._surface.update_bars_soon()  # last, since an echo waits for the rest

    def _paint(self) -> None:
        if not (self._surface.outer.attached and self.display and (region := self.region)):
            self._rows = []  # read again when it comes into view
            return
        before, self._rows = self._rows, self._marked_rows()
        changed = changed_rows(before, self._rows)
        if self._surface.uncovered(self) and region.size == self.program.screen.size:
            self._surface.draw(draw_rows(self._rows, changed, region.x, region.y, self.app.size.width))
            return
        if changed:
            self.refresh(Region(0, changed[0], region.width, changed[-1] - changed[0] + 1))
        self._surface.draw("")

    def paint_all(self) -> None:
        self._rows = []
        self.paint()

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self._rows:
            self._rows = self._marked_rows()
        return [
            strip_of(self._rows[y]).crop_extend(crop.x, crop.right, None)
            if y < len(self._rows)
            else Strip.blank(crop.width)
            for y in crop.line_range
        ]

    def resize(self, columns: int, rows: int) -> None:
        if (columns, rows) != self.program.screen.size:
            self.program.resize(columns, rows)
            self._rows = []
            self.refresh()

    def show(self, shown: bool) -> None:
        self.program.pty.background = not shown
        if shown != self.display:
            self.display, self._rows = shown, []

    def on_key(self, event: events.Key) -> None:
        """Keys come this way only when a dialog hands them back."""
        event.stop().prevent_default()
        try:
            self.type(event.character.encode() if event.character else encode_key(self.program.screen, event.key))
        except WtermError:
            self.app.bell()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.type(encode_paste(self.program.screen, event.text.encode(errors="replace")))

    def _marked_rows(self) -> list[Row]:
        screen = self.program.screen
        rows, top = list(self.program.frames.update()), screen.top
        if self.blocks and self.blocks.all and not screen.alternate:
            state = top, screen.cursor.row, screen.size, self.blocks.all[-1], self.blocks.running
            if state != self._badges[0]:
                self._badges = state, marks.badges(self.blocks, top, len(rows))
            marks.add_badges(rows, top, self._badges[1])
        if self.browser:
            self._mark_browsing(rows, top, self.browser)
        selection = self.browser.selection if self.browser else self.selection
        if span := selection and selection.span:
            marks.add_span(rows, top, span, marks.SELECTED)
        for label, link in self.labels.items():
            marks.add_span(rows, top, (link.start, link.end), marks.LINK)
            if 0 <= (y := link.start.row - top) < len(rows):
                start = max(link.start.column - len(label), 0)
                rows[y] = rows[y].marked(start, start + len(label), marks.LABEL, label)
        return rows

    def _mark_browsing(self, rows: list[Row], top: int, browser: Browser) -> None:
        if browser.search:
            for span in browser.search.in_view():
                marks.add_span(rows, top, span, marks.CURRENT_MATCH if span[0] == browser.cursor else marks.MATCH)
        elif self.blocks and (block := browser.block) and (place := self.blocks.place(block)):
            line = self.program.screen.line_at(place[1].row - 1)
            marks.add_span(rows, top, line, marks.CURRENT_BLOCK + (";31" if block.failed else ""))
