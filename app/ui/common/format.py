"""Text, paths, numbers and times, as they are put to the user."""

import time
import unicodedata
from pathlib import Path

from common.text import visible


def single_line(text: str) -> str:
    return " ".join(visible(text[:1000].replace("\r\n", "\n")).split())


def unmistakable(text: str) -> str:
    """Also spell out what `visible` lets through in prose but would mislead in a command: odd spaces and joiners."""
    return "".join(
        character.encode("unicode_escape").decode()
        if character != " " and unicodedata.category(character) in ("Cf", "Zs")
        else character
        for character in visible(text)
    )


def from_home(path: str | Path) -> str:
    return str("~" / Path(path).relative_to(Path.home())) if Path(path).is_relative_to(Path.home()) else str(path)


def short_number(number: int) -> str:
    for size, suffix in (1_000_000, "M"), (1000, "k"):
        if number >= size:
            return f"{number / size:.{1 if number < 10 * size else 0}f}{suffix}"
    return str(number)


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if amount >= 0.01 else "<$0.01"


def duration(seconds: float, decimals: int = 0) -> str:
    """Decimals show only below a minute."""
    minutes, rest = divmod(int(seconds), 60)
    if not minutes:
        return f"{seconds if decimals else rest:.{decimals}f}s"
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def ago(when: float) -> str:
    seconds = time.time() - when
    for size, unit in (86_400, "d"), (3600, "h"), (60, "m"):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit} ago"
    return "just now"
