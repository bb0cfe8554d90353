"""Opens the views of a project, each loaded on first use, and passes what the user picks in one to the agent."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import App

from app.ui.common.preload import preload
from app.ui.common.workers import EditFile
from app.ui.conversation.pane import BoundPane
from app.ui.services import AgentServices
from common.errors import WtermError

if TYPE_CHECKING:
    from index.client import IndexClient


@dataclass(frozen=True)
class Views:
    """A method's name and arguments are those of the agent's `OpenView` event."""

    app: App[Any]
    pane: BoundPane
    services: AgentServices
    edit_file: EditFile
    index: Callable[[], Awaitable["IndexClient"]]
    attach: Callable[[str, str], Awaitable[None]]  # a label and a text, to the next prompt
    submit: Callable[[str], Awaitable[None]]

    async def search(self, query: str = "") -> None:
        await preload("app.ui.search.view")
        from app.ui.search.view import SearchView

        client = await self.index()
        if hit := await SearchView(client, query, self.edit_file).ask(self.app):
            path = hit.path if client.root == self.pane.root else client.root / hit.path
            await self.attach(f"{path}:{hit.start_line}-{hit.end_line}", hit.text)

    async def structural(self, pattern: str = "", language: str = "") -> None:
        await preload("app.ui.structural.view")
        from app.ui.structural.view import StructuralView

        view = StructuralView(self.pane.root, pattern, language, self.edit_file, self.services.commit)
        if matches := await view.ask(self.app):
            await self.attach(matches.label, matches.text)

    async def review(self, base: str = "", root: str = "", unasked: bool = False) -> None:
        await preload("app.ui.review.view")
        from app.ui.review.dialog import file_diffs
        from app.ui.review.view import CodeReviewDialog, fix_request

        project, reviews = Path(root or self.pane.root), await asyncio.to_thread(self.services.reviews)
        review = await asyncio.to_thread(reviews.changes, project, base)
        if not review.changes.files:
            raise WtermError(f"{review.changes.title}: there are none.")
        files = await asyncio.to_thread(file_diffs, review)
        view = CodeReviewDialog(reviews, project, base, review.changes.title, files, self.edit_file, unasked)
        if batch := await view.ask(self.app):
            await self.submit(fix_request(batch, base))
            sent = {comment.id for comment in batch}
            with reviews.changing_comments(project) as comments:
                comments[:] = [comment for comment in comments if comment.id not in sent]

    async def documents(self, name: str = "", root: str = "", conversation: str = "", unasked: bool = False) -> None:
        await preload("app.ui.documents.view")
        from app.ui.documents.view import DocumentBrowser, list_items

        project, store = Path(root or self.pane.root), await asyncio.to_thread(self.services.documents)
        items = await asyncio.to_thread(list_items, store, project, conversation)
        folder = Path(self.pane.shell().cwd)
        view = DocumentBrowser(
            store, project, conversation, items, name, folder=folder, edit_file=self.edit_file, unasked=unasked
        )
        if chosen := await view.ask(self.app):
            await self.attach(f"doc:{chosen.name}", chosen.text)
