"""A row of styled text, as Textual draws it."""

from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from app.ui.common.rows import CONSOLE


def as_strip(row: Text, widget: Widget) -> Strip:
    """As a whole line of that widget."""
    base, width = widget.visual_style.rich_style, widget.scrollable_content_region.width
    segments = Segment.apply_style(Text.assemble(row).render(CONSOLE), base)
    return Strip(segments).adjust_cell_length(width, base)
