"""What wterm draws over a program's rows: how commands ended, the selection, matches and link labels."""

from collections.abc import Iterable

from app.terminal.blocks import Blocks, ShellBlock
from app.terminal.ghostty.search import Span
from app.terminal.rows import Row
from app.ui.common.format import duration

SELECTED, LINK, CURRENT_BLOCK = "7", "4;34", "1;4"
# Black on yellow and on orange, from beyond the sixteen colours that an outer terminal's theme redefines.
MATCH, CURRENT_MATCH, LABEL = "38;5;16;48;5;222", "1;38;5;16;48;5;214", "1;38;5;16;48;5;214"
_WORTH_TIMING_SECONDS = 2.0

Badge = tuple[int, str, str]  # a row of the scrollback, its text and its pen


def outcome(block: ShellBlock) -> str:
    """Empty for a command that did its job quickly."""
    timed = duration(block.seconds, decimals=1) if block.seconds >= _WORTH_TIMING_SECONDS else ""
    return " · ".join(filter(None, (f"✗ exit {block.exit_status}" if block.failed else "", timed)))


def badges(blocks: Blocks, top: int, height: int) -> list[Badge]:
    return [
        (place[1].row - 1, f" {text} ", "31" if block.failed else "2")
        for block in blocks.in_rows(top, top + height - 1)
        if (text := outcome(block)) and (place := blocks.place(block))
    ]


def add_badges(rows: list[Row], top: int, found: Iterable[Badge]) -> None:
    """Each goes as far right as it can without covering anything."""
    for number, text, sgr in found:
        if 0 <= number - top < len(rows):
            row = rows[number - top]
            for label in (text, text[:2]) if "✗" in text else (text,):
                if (start := row.cells.rfind(" " * len(label))) >= 0:
                    rows[number - top] = row.marked(start, start + len(label), sgr, label)
                    break


def add_span(rows: list[Row], top: int, span: Span, sgr: str) -> None:
    start, end = span
    for number in range(max(start.row, top), min(end.row + 1, top + len(rows))):
        row = rows[number - top]
        first, last = start.column if number == start.row else 0, end.column if number == end.row else len(row.cells)
        rows[number - top] = row.marked(first, last + 1, sgr)
