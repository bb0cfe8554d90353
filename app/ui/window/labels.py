"""Text from outside, made fit for one line of the window."""

from textual.content import Content

from app.ui.dialogs.paths import from_home
from index.common.text import visible


def one_line(text: str) -> str:
    return " ".join(visible(text[:500]).split())


def label(text: str, width: int) -> Content:
    return Content(one_line(text)).truncate(max(width, 1), ellipsis=True)


def shortened_path(path: str, width: int = 200) -> str:
    """From the home folder and, if need be, without its first parts."""
    path = from_home(path)
    parts = path.split("/")
    while len(path) > width and len(parts) > 1:
        parts.pop(0)
        path = "/".join(["…", *parts])
    return path
