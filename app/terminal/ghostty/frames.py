"""The rows in view, decoded from the core's cells only where they have changed."""

import time
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from app.terminal.ghostty.library import ffi, handle, lib, sized
from app.terminal.ghostty.screen import Point, Screen
from app.terminal.rows import PLAIN, Pen, Row

# Where the fields of a 64-bit cell start. Its lowest two bits say what the content is.
CONTENT_BIT, STYLE_BIT, WIDE_BIT, LINK_BIT = 2, 26, 42, 45

HOLD_SECONDS = 1.0  # a synchronized update that lasts longer is shown unfinished
_FRESH_SECONDS = 0.03
_ATTRIBUTES = {"bold": 1, "faint": 2, "italic": 3, "blink": 5, "inverse": 7, "invisible": 8, "strikethrough": 9}
_STEADY_SHAPES = {
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_BLOCK: 2,
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_UNDERLINE: 4,
    lib.GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_BAR: 6,
}


class Cursor(NamedTuple):
    column: int
    row: int
    shape: int = 0  # as in DECSCUSR, where 0 is the outer terminal's own


class Frames:
    def __init__(self, screen: Screen) -> None:
        self.rows: list[Row] = []
        self.cursor: Cursor | None = None
        self._screen = screen
        self._state = handle("render_state", "GhosttyRenderState")
        # The core fills an iterator through a pointer to it; the handles beside them own the memory.
        self._owned = (
            handle("render_state_row_iterator", "GhosttyRenderStateRowIterator"),
            handle("render_state_row_cells", "GhosttyRenderStateRowCells"),
        )
        self._row = ffi.new("GhosttyRenderStateRowIterator*", self._owned[0])
        self._cells = ffi.new("GhosttyRenderStateRowCells*", self._owned[1])
        self._raw = ffi.new("GhosttyCellsView*")
        self._style = sized("GhosttyStyle")
        self._cursor = sized("GhosttyRenderStateCursor")
        self._number = ffi.new("uint16_t*")
        self._held_at = self._read_at = 0.0

    @property
    def held(self) -> bool:
        """Whether the program is in the middle of a synchronized update."""
        return time.monotonic() < self._held_at + HOLD_SECONDS and self._screen.mode(2026)

    def hold(self) -> None:
        """Keep the last whole frame: a program that draws without a pause is seldom caught between two."""
        self._held_at = time.monotonic()
        if self.rows and self._held_at > self._read_at + _FRESH_SECONDS:
            self._read()

    def update(self) -> list[Row]:
        """The rows in view. A row that has not changed is the same object as before."""
        if not self.held or not self.rows or (len(self.rows[0].cells), len(self.rows)) != self._screen.size:
            self._read()
        return self.rows

    def _read(self) -> None:
        state, height = self._state, self._screen.size[1]
        lib.ghostty_render_state_update(state, self._screen.core)
        rows = (self.rows + [Row("", ())] * height)[:height]
        lib.ghostty_render_state_get(state, lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR, self._row)
        while lib.ghostty_render_state_row_iterator_next_dirty(self._row[0], self._number):
            rows[self._number[0]] = self._decode(self._number[0])
        lib.ghostty_render_state_clean(state)
        cursor = self._cursor
        lib.ghostty_render_state_get(state, lib.GHOSTTY_RENDER_STATE_DATA_CURSOR, cursor)
        shape = _STEADY_SHAPES.get(cursor.visual_style, 0)
        shown = cursor.visible and cursor.viewport_has_value
        self.cursor = Cursor(cursor.viewport_x, cursor.viewport_y, shape and shape - cursor.blinking) if shown else None
        self.rows, self._read_at = rows, time.monotonic()

    def _decode(self, y: int) -> Row:
        """The whole row is one big integer, so each mask and shift works on every cell at once."""
        lib.ghostty_render_state_row_get(self._row[0], lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW, self._raw)
        width = self._raw.len
        cells = int.from_bytes(ffi.buffer(self._raw.ptr, width * 8), "little")
        ones, content_mask, look_mask = _masks(width)
        fills = cells >> 1 & ones  # cells whose content is a background colour
        fill_bits = cells & fills * ((1 << STYLE_BIT) - 1) if fills else 0
        tails = cells >> WIDE_BIT + 1 & ~(cells >> WIDE_BIT) & ones
        code_points = _split(((cells ^ fill_bits) & content_mask) >> CONTENT_BIT | tails, width).cast("I")[::2]
        text = code_points.tobytes().decode("utf-32-le", "replace").replace("\0", " ")
        looks, clustered = cells & look_mask | fill_bits, cells & ones & ~fills
        if not looks and not clustered:
            return Row(text, ((width, PLAIN),))
        lib.ghostty_render_state_row_get(self._row[0], lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS, self._cells)
        runs: list[tuple[int, Pen]] = []
        column = 0
        for look, run in groupby(_split(looks, width).cast("Q").tolist()):
            pen = self._pen(look, column, y) if look else PLAIN
            column += len(list(run))
            if runs and runs[-1][1] == pen:  # text on a background, and then that background alone
                runs.pop()
            runs.append((column, pen))
        flags = _split(clustered, width)[::8] if clustered else ()
        return Row(text, tuple(runs), tuple((x, self._cluster(x)) for x, flag in enumerate(flags) if flag))

    def _pen(self, look: int, x: int, y: int) -> Pen:
        if look & 2:
            red, green, blue = (look >> CONTENT_BIT & 0xFFFFFF).to_bytes(3, "little")
            return Pen(f"48;2;{red};{green};{blue}" if look & 1 else _palette(red, 40))
        self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_STYLE, self._style)
        pen = _pen_of(ffi.buffer(self._style)[:])
        return Pen(pen.sgr, self._screen.hyperlink(Point(self._screen.top + y, x))) if look >> LINK_BIT else pen

    def _cluster(self, x: int) -> str:
        length = ffi.new("uint32_t*")
        self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_GRAPHEMES_LEN, length)
        code_points = ffi.new("uint32_t[]", length[0])
        self._cell(x, lib.GHOSTTY_RENDER_STATE_ROW_CELLS_DATA_GRAPHEMES_BUF, code_points)
        return str(ffi.buffer(code_points), "utf-32-le", "replace")

    def _cell(self, x: int, field: int, out: Any) -> None:
        lib.ghostty_render_state_row_cells_select(self._cells[0], x)
        lib.ghostty_render_state_row_cells_get(self._cells[0], field, out)


def _split(cells: int, width: int) -> memoryview:
    return memoryview(cells.to_bytes(width * 8, "little"))


@cache
def _masks(width: int) -> tuple[int, int, int]:
    ones = int.from_bytes((1).to_bytes(8, "little") * width, "little")
    return ones, ones * (0x1FFFFF << CONTENT_BIT), ones * (0xFFFF << STYLE_BIT | 1 << LINK_BIT)


@lru_cache(maxsize=4096)
def _pen_of(raw: bytes) -> Pen:
    style = ffi.from_buffer("GhosttyStyle*", raw)
    codes = [str(code) for name, code in _ATTRIBUTES.items() if getattr(style, name)]
    if style.overline:
        codes.append("53")
    if style.underline:
        codes.append("4" if style.underline == 1 else f"4:{style.underline}")
    for colour, base in ((style.fg_color, 30), (style.bg_color, 40), (style.underline_color, 50)):
        if colour.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
            codes.append(_palette(colour.value.palette, base))
        elif colour.tag == lib.GHOSTTY_STYLE_COLOR_RGB:
            rgb = colour.value.rgb
            codes.append(f"58:2::{rgb.r}:{rgb.g}:{rgb.b}" if base == 50 else f"{base + 8};2;{rgb.r};{rgb.g};{rgb.b}")
    return Pen(";".join(codes))


def _palette(number: int, base: int) -> str:
    if base == 50:  # with colons, an outer terminal that has no underline colours skips the whole of it
        return f"58:5:{number}"
    return str(base + number) if number < 8 else str(base + 52 + number) if number < 16 else f"{base + 8};5;{number}"
