"""Search as you type, with a preview, and a way from each result to the editor or the agent."""

import asyncio
import re
from contextlib import suppress
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from app.ui.common.workers import EditFile, reporting_errors
from app.ui.dialogs.base import Dialog
from app.ui.dialogs.controls import Field
from app.ui.messages import CopyRequested
from app.ui.search.results import Results
from common.errors import WtermError
from common.text import counted, visible
from index.client import IndexClient
from index.messages import Hit, Status

RESULTS = 30
_TYPING_PAUSE_SECONDS = 0.06
_PATIENCE_SECONDS = 1.0
_HINTS = [("enter", "edit"), ("tab", "attach to the agent"), ("ctrl+y", "copy place"), ("escape", "close")]


class SearchView(Dialog[Hit]):
    """Its answer is the result to attach."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,ctrl+p", "move(-1)"),
        ("down,ctrl+n", "move(1)"),
        ("pageup", "scroll(-1)"),
        ("pagedown", "scroll(1)"),
        ("ctrl+y", "copy"),
        ("ctrl+o", "edit"),
        Binding("tab,ctrl+t", "attach", priority=True),
    ]
    DEFAULT_CSS = "SearchView #note { text-style: dim; height: auto; max-height: 4; padding: 0 0 1 2; }"

    def __init__(self, client: IndexClient, query: str, edit_file: EditFile) -> None:
        super().__init__(f"Search {client.root.name}", _HINTS, unasked=False, full=True)
        self._client, self._edit_file = client, edit_file
        self._field = Field(query, placeholder="What does the code do? Or name a symbol", max_length=1000)
        self._note = Static(id="note", markup=False)
        self._results = Results(client.root)
        self._answered_query = ""
        self._status = Status()
        self._searching: asyncio.Task[None] | None = None
        self._following: asyncio.Task[None] | None = None

    def body(self) -> ComposeResult:
        yield self._field
        yield self._note
        yield self._results

    def ready(self) -> None:
        self.set_focus(self._field)
        self._following = asyncio.create_task(self._follow_status())
        self._show([], "")

    def on_unmount(self) -> None:
        for task in filter(None, (self._searching, self._following)):
            task.cancel()

    def on_input_changed(self) -> None:
        self._search_again()

    def _search_again(self) -> None:
        if self._searching:
            self._searching.cancel()
        self._searching = asyncio.create_task(self._search(self._field.value.strip()))

    async def _search(self, query: str) -> None:
        await asyncio.sleep(_TYPING_PAUSE_SECONDS)
        try:
            hits = await self._client.search(query, RESULTS, patience=_PATIENCE_SECONDS) if query else []
        except WtermError as error:
            self._show([], query, str(error))
        else:
            self._show(hits, query)

    async def _follow_status(self) -> None:
        with suppress(WtermError):  # the next search starts the indexer again, or says why it cannot
            async for status in self._client.statuses():
                is_newer = status.phase != self._status.phase
                self._status = status
                self._show_note()
                if is_newer and self._field.value:
                    self._search_again()

    def _show(self, hits: list[Hit], query: str, fault: str = "") -> None:
        """While the query stays the same, so does the highlighted place."""
        before = self._results.current if query == self._answered_query else None
        same = (at for at, hit in enumerate(hits) if before and _place(hit) == _place(before))
        self._answered_query = query
        self._results.show(hits, next(same, 0))
        self._results.stress([word for word in re.findall(r"\w+", query) if len(word) > 3 or word == query])
        self._show_note(fault)

    def _show_note(self, fault: str = "") -> None:
        hits = self._results.hits
        found = counted(len(hits), "result") if hits else "No matches" if self._answered_query else ""
        self._note.update(visible(fault or " · ".join(filter(None, (found, self._status.summary, self._status.note)))))

    async def _chosen(self) -> Hit | None:
        """The highlighted result of what has been typed, which a quick typist may not have seen yet."""
        while self._searching and not self._searching.done():
            await asyncio.wait([self._searching])
        return self._results.current

    async def on_input_submitted(self) -> None:
        await self.action_edit()

    async def action_edit(self) -> None:
        if hit := await self._chosen():
            self.run_worker(self._edit(hit))

    async def _edit(self, hit: Hit) -> None:
        with reporting_errors(self):
            await self._edit_file(self._client.root / hit.path, hit.start_line)
            self._search_again()

    async def action_attach(self) -> None:
        if hit := await self._chosen():
            self.dismiss(hit)

    async def action_copy(self) -> None:
        if hit := await self._chosen():
            self.post_message(CopyRequested(_place(hit)))
            self._show_note(f"Copied {_place(hit)}")

    def action_move(self, step: int) -> None:
        self._results.list.move(step)

    def action_scroll(self, pages: int) -> None:
        self._results.preview.turn(pages)


def _place(hit: Hit) -> str:
    return f"{hit.path}:{hit.start_line}"
