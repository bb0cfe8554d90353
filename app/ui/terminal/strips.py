"""A program's rows as Textual draws them."""

from functools import lru_cache

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from app.terminal.rows import Pen, Row
from app.ui.textual_adapter import with_escape_codes

_ATTRIBUTES = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 5: "blink", 7: "reverse", 8: "conceal", 9: "strike"}


@lru_cache(maxsize=256)
def strip_of(row: Row) -> Strip:
    return Strip([Segment(text, _style(pen)) for text, pen, _ in row.pieces() if text], len(row.cells))


@lru_cache(maxsize=4096)
def _style(pen: Pen) -> Style:
    style = Style(color="default", bgcolor="default", link=pen.link or None)
    codes = (int(code.partition(":")[0]) for code in pen.sgr.split(";") if code)
    for code in codes:
        if code in _ATTRIBUTES:
            style += Style.parse(_ATTRIBUTES[code])
        elif code not in (53, 58):
            if code in (38, 48):
                indexed = next(codes) == 5
                colour = (
                    Color.from_ansi(next(codes)) if indexed else Color.from_rgb(next(codes), next(codes), next(codes))
                )
            else:
                colour = Color.from_ansi(code % 10 + (8 if code >= 90 else 0))
            style += Style(color=colour) if code // 10 in (3, 9) else Style(bgcolor=colour)
    return with_escape_codes(style, pen.sgr and f"0;{pen.sgr}")  # by the 0, the driver knows it for a program's
