"""Search as you type, with a preview, and a way from each result to the editor or the agent."""

import asyncio
from contextlib import suppress
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.events import Resize
from textual.widgets import Input, OptionList, Static

from app.ui.desk import Desk
from app.ui.dialogs.base import Dialog
from app.ui.dialogs.pick import Choices
from app.ui.search.preview import Preview
from index.client import IndexClient
from index.common.errors import WtermError
from index.common.text import visible
from index.messages import Hit, Status

RESULTS = 30
_TYPING_PAUSE_SECONDS = 0.06
_PATIENCE_SECONDS = 1.0
_SIDE_BY_SIDE_COLUMNS = 130
_PLACE_COLUMNS = 26
_HINTS = [("enter", "edit"), ("tab", "attach to the agent"), ("ctrl+y", "copy place"), ("escape", "close")]


async def open_view(desk: Desk, query: str = "") -> None:
    hit = await SearchView(desk, client := await desk.index(), query).ask(desk.app)
    if hit:
        panel = await desk.panel()
        path = hit.path if client.root == desk.root else client.root / hit.path
        panel.attach(f"{path}:{hit.start_line}-{hit.end_line}", hit.text)
        panel.focus_prompt()


class SearchView(Dialog[Hit]):
    """Its answer is the result to attach."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,ctrl+p", "move(-1)"),
        ("down,ctrl+n", "move(1)"),
        ("pageup", "scroll(-1)"),
        ("pagedown", "scroll(1)"),
        ("ctrl+y", "copy"),
        Binding("tab", "attach", priority=True),
    ]
    DEFAULT_CSS = """
    SearchView #note { text-style: dim; height: auto; max-height: 3; }
    SearchView #results { height: 1fr; margin-top: 1; }
    SearchView #results Choices { height: 38%; text-wrap: nowrap; text-overflow: ellipsis; }
    SearchView #results.-wide { layout: horizontal; }
    SearchView #results.-wide Choices { width: 40%; height: 100%; margin-right: 2; }
    """

    def __init__(self, desk: Desk, client: IndexClient, query: str) -> None:
        super().__init__(f"Search {client.root.name}", _HINTS, unasked=False, full=True)
        self._desk, self._client = desk, client
        self._field = Input(query, placeholder="What does the code do? Or name a symbol", compact=True, max_length=1000)
        self._note = Static(id="note", markup=False)
        self._list, self._preview = Choices(), Preview()
        self._hits: list[Hit] = []
        self._answered_query = ""
        self._status = Status()
        self._searching: asyncio.Task[None] | None = None
        self._following: asyncio.Task[None] | None = None

    def body(self) -> ComposeResult:
        yield self._field
        yield self._note
        with Container(id="results"):
            yield self._list
            yield self._preview

    def ready(self) -> None:
        self.set_focus(self._field)
        self._following = asyncio.create_task(self._follow_status())
        self._show([], "")

    def on_resize(self, event: Resize) -> None:
        self.query_one("#results").set_class(event.size.width >= _SIDE_BY_SIDE_COLUMNS, "-wide")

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
        before = self._current if query == self._answered_query else None
        self._hits, self._answered_query = hits, query
        self._list.set_options(_rows(hits))
        places = [(hit.path, hit.start_line) for hit in hits]
        self._list.move(places.index(place) if before and (place := (before.path, before.start_line)) in places else 0)
        self._preview.show(self._client.root, self._current, query)
        self._show_note(fault)

    def _show_note(self, fault: str = "") -> None:
        count = len(self._hits)
        found = f"{count} result{'s' * (count != 1)}" if count else "No matches" if self._answered_query else ""
        self._note.update(visible(fault or " · ".join(filter(None, (found, self._status.summary, self._status.note)))))

    @property
    def _current(self) -> Hit | None:
        return None if self._list.highlighted is None else self._hits[self._list.highlighted]

    async def _chosen(self) -> Hit | None:
        """The highlighted result of what has been typed, which a quick typist may not have seen yet."""
        while self._searching and not self._searching.done():
            await asyncio.wait([self._searching])
        return self._current

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        self._preview.show(self._client.root, self._current, self._answered_query)

    async def on_input_submitted(self) -> None:
        if hit := await self._chosen():
            self.run_worker(self._edit(hit))

    async def _edit(self, hit: Hit) -> None:
        try:
            await self._desk.edit_file(self._client.root / hit.path, hit.start_line)
        except WtermError as error:
            self._show_note(str(error))
        else:
            self._search_again()

    async def action_attach(self) -> None:
        if hit := await self._chosen():
            self.dismiss(hit)

    async def action_copy(self) -> None:
        if hit := await self._chosen():
            self._desk.copy(f"{hit.path}:{hit.start_line}")
            self._show_note(f"Copied {hit.path}:{hit.start_line}")

    def action_move(self, step: int) -> None:
        self._list.move(step)

    def action_scroll(self, pages: int) -> None:
        self._preview.turn(pages)


def _rows(hits: list[Hit]) -> list[Content]:
    """The file's name first, as the end of a long row is cut off."""
    paths = [visible(hit.path).replace("\n", " ").rpartition("/") for hit in hits]
    places = [
        Content.assemble((name, "bold"), f":{hit.start_line}") for hit, (*_, name) in zip(hits, paths, strict=True)
    ]
    column = min(max((place.cell_length for place in places), default=0), _PLACE_COLUMNS)
    return [
        Content.assemble(
            place.pad_right(max(0, column - place.cell_length)),
            f"  {visible(hit.symbol)}".replace("\n", " ").rstrip(),
            (f"  {folder}", "dim"),
        )
        for hit, place, (folder, *_) in zip(hits, places, paths, strict=True)
    ]
