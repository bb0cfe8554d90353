"""URLs and file:line places in what a program has printed."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from app.terminal.ghostty.screen import Point, Screen
from app.terminal.rows import TAIL, Row

_PATH = r"[\w.@+~/\x01-]"
_LINK = re.compile(
    rf"""(?P<url>(?:https?|file)://(?:[^\s<>"'`()\[\]]|\([^\s()]{{0,200}}\)|\[[^\s\[\]]{{0,200}}\])+)
      | File\ "(?P<quoted>[^"]{{1,500}})",\ line\ (?P<quoted_line>\d{{1,9}})
      | (?<!{_PATH})(?P<path>{_PATH}++)(?:(?::|\(|\ line\ )(?P<line>\d{{1,9}})(?::\d+|(?:,\d+)?\))?)?""",
    re.VERBOSE,
)


class Link(NamedTuple):
    start: Point
    end: Point
    target: str | Path  # a web or mail address, or a file that exists
    line: int | None = None


def links_in_view(screen: Screen, rows: Sequence[Row], folders: Sequence[str]) -> list[Link]:
    """In reading order. A relative path is looked for in each of the folders in turn."""
    links: list[Link] = []
    top, first = screen.top, 0
    for number, row in enumerate(rows):
        links += _hyperlinks(row, top + number)
        if number + 1 == len(rows) or not screen.wraps(top + number):
            line = "".join(part.cells for part in rows[first : number + 1])
            links += [
                link
                for link in _written_links(line, top + first, len(row.cells), folders)
                if not any(other.start <= link.start <= other.end for other in links)
            ]
            first = number + 1
    return sorted(links, key=lambda link: link.start)


def _hyperlinks(row: Row, number: int) -> Iterator[Link]:
    start = 0
    for end, pen in row.runs:
        if pen.link and (target := _target(pen.link)):
            yield Link(Point(number, start), Point(number, end - 1), target)
        start = end


def _written_links(line: str, top: int, width: int, folders: Sequence[str]) -> Iterator[Link]:
    for found in _LINK.finditer(line):
        number = found["line"] or found["quoted_line"]
        text = found[0] if number else found[0].rstrip(".,;:!?")
        if found["url"]:
            target = _target(text.replace(TAIL, ""))
        else:
            name = (found["quoted"] or found["path"].rstrip(".")).replace(TAIL, "")
            target = _file(name, folders) if number or "." in name or "/" in name else None
        if target:
            ends = (Point(top + at // width, at % width) for at in (found.start(), found.start() + len(text) - 1))
            yield Link(next(ends), next(ends), target, int(number) if number else None)


def _target(url: str) -> str | Path | None:
    """Other schemes would start whatever program has claimed them."""
    if found := re.fullmatch(r"file://[^/]*(/[^#?]*).*", url):
        return _file(unquote(found[1]), ["/"])
    return url if re.match(r"(?i)https?://.|mailto:.", url) else None


def _file(name: str, folders: Sequence[str]) -> Path | None:
    names = [os.path.expanduser(name) if name.startswith("~/") else name, re.sub("^[ab]/", "", name)]  # noqa: PTH111
    places = (Path(folder, spelling) for folder in folders for spelling in names)
    return next((path for path in places if os.path.isfile(path)), None)  # noqa: PTH113 - this one never raises
