"""Opens the views of a project, each loaded on first use, and passes what the user picks in one to the agent."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from textual.app import App

from agent.protocol.terminals import Shell
from app.ui.common.preload import preload
from app.ui.common.workers import EditFile, RunProgram
from app.ui.services import AgentServices
from common.errors import WtermError

if TYPE_CHECKING:
    from index.client import IndexClient


class Place(Protocol):
    """Where the user is."""

    @property
    def root(self) -> Path: ...

    def shell(self) -> Shell: ...


@dataclass(frozen=True)
class Views:
    """A method's name and arguments are those of the agent's `OpenView` event."""

    app: App[Any]
    pane: Place
    services: AgentServices
    edit_file: EditFile
    index: Callable[[], Awaitable["IndexClient"]]
    attach: Callable[[str, str], Awaitable[None]]  # a label and a text, to the next prompt
    submit: Callable[[str], Awaitable[None]]
    complete: Callable[[str, str], Awaitable[str]]  # the model's answer to instructions and a text, which is masked
    run_program: RunProgram
    viewed: set[int] = field(default_factory=set)  # the hashes of the changes that were marked so in a review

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
        from app.ui.review.view import CodeReviewDialog, fix_request
        from app.ui.review.working_tree import WorkingTree

        project, reviews = Path(root or self.pane.root), await asyncio.to_thread(self.services.reviews)
        tree = WorkingTree(reviews, project, self.complete, self.run_program)
        title, files = await asyncio.to_thread(tree.files, base)
        if not files:
            raise WtermError(f"{title}: there are none.")
        view = CodeReviewDialog(tree, base, title, files, self.edit_file, self.viewed, unasked)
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
