"""Rows of styled text, which everything in the panel is drawn from. Colours are the outer terminal's own."""

import io
from collections.abc import Iterable

from rich.console import Console
from rich.style import Style
from rich.text import Text

from app.ui.common.format import single_line
from common.text import visible

ACCENT = "blue"
QUIET = "dim"
GOOD = "green"
WARNING = "yellow"
BAD = "red"

CONSOLE = Console(file=io.StringIO(), force_terminal=True, color_system="truecolor")


def plain(text: str, style: str | Style = "") -> Text:
    """Text from anywhere, with nothing in it that a terminal would obey."""
    return Text(visible(text.replace("\r\n", "\n")).expandtabs(4), style)


def one_line(text: str, style: str | Style = "") -> Text:
    return Text(single_line(text), style)


def behind(prefix: Text, rows: Iterable[Text], rest: Text | None = None) -> list[Text]:
    """Put a prefix before the first row, and `rest` or as many spaces before the others."""
    rest = Text(" " * prefix.cell_len) if rest is None else rest
    return [Text.assemble(rest if number else prefix, row) for number, row in enumerate(rows)]


def wrap(text: Text, width: int) -> list[Text]:
    return list(text.wrap(CONSOLE, max(width, 2), overflow="fold"))


def hanging(prefix: Text, text: Text, width: int, rest: Text | None = None) -> list[Text]:
    return behind(prefix, wrap(text, width - prefix.cell_len), rest)


def clip(text: Text, width: int) -> Text:
    clipped = text.copy()
    clipped.truncate(max(width, 1), overflow="ellipsis")
    return clipped


def spread(left: Text, right: Text, width: int) -> Text:
    """One row with text at both ends. The left gives way."""
    left = clip(left, width - right.cell_len - bool(right))
    return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right)


def key_hint(key: str, action: str) -> Text:
    return Text.assemble((key, "bold"), (f" {action}", QUIET))


def clickable(text: Text, command: str) -> Text:
    """A click on it runs one of the panel's slash commands."""
    text.apply_meta({"command": command})
    return text


def totals(added: int, removed: int) -> Text:
    return Text(" ").join([Text(f"+{added}", GOOD)] * bool(added) + [Text(f"−{removed}", BAD)] * bool(removed))
