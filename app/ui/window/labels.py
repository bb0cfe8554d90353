"""Text from outside, made fit for one line of the window."""

from textual.content import Content

from app.ui.common.format import from_home, single_line


def label(text: str, width: int) -> Content:
    return Content(single_line(text)).truncate(max(width, 1), ellipsis=True)


def shortened_path(path: str, width: int = 200) -> str:
    """From the home folder and, if need be, without its first parts."""
    path = from_home(path)
    parts = path.split("/")
    while len(path) > width and len(parts) > 1:
        parts.pop(0)
        path = "/".join(["…", *parts])
    return path
