"""The scrolling text of a document or an artifact."""

import asyncio

from rich.text import Text
from textual import events
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from app.ui.common.rows import plain, wrap
from app.ui.common.strips import as_strip
from app.ui.conversation.markdown import MarkdownRows
from app.ui.messages import CopyRequested


class DocumentPreview(ScrollView, can_focus=False):
    DEFAULT_CSS = (
        "DocumentPreview { overflow-x: hidden; overflow-y: auto; scrollbar-gutter: stable; background: transparent; }"
    )

    def __init__(self) -> None:
        super().__init__()
        self._shown = ("", False)
        self._rows: list[Text] = []

    def show(self, text: str, is_markdown: bool) -> None:
        self._shown = text, is_markdown
        self.scroll_home(animate=False)
        self.on_resize()

    def on_resize(self) -> None:
        self.run_worker(self._lay_out, exclusive=True)  # type: ignore[arg-type]

    async def _lay_out(self) -> None:
        (text, is_markdown), width = self._shown, max(self.scrollable_content_region.width, 10)
        self._rows = await asyncio.to_thread(
            lambda: MarkdownRows(width, reflow=True).of(text) if is_markdown else wrap(plain(text), width)
        )
        self.virtual_size = Size(width, len(self._rows))
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if code := event.style.meta.get("copy"):
            self.post_message(CopyRequested(code))

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        return as_strip(self._rows[index] if index < len(self._rows) else Text(), self)
