"""Reviews of drafts that are not our agent's own: a hosted agent's, a worktree, a program's, another conversation's."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from agent.protocol.events import Event, Notice, ToolFinished, ToolStarted
from agent.protocol.link import AgentLink
from agent.protocol.prompts import Attachment, Prompt
from app.own_command import own_command
from app.ui.common.choice import Choice
from app.ui.common.format import ago
from app.ui.conversation.attachments import Attachments
from app.ui.conversation.commands.dispatch import CommandTable
from app.ui.conversation.dialogs import Dialogs
from app.ui.conversation.pane import BoundPane
from app.ui.conversation.session import AgentSession
from app.ui.services import AgentServices, ProjectCopy
from common.errors import WtermError


class DraftCommands:
    """Each review has a link to our agent of its own, so the open conversation is not disturbed."""

    def __init__(
        self,
        session: AgentSession,
        pane: BoundPane,
        dialogs: Dialogs,
        attachments: Attachments,
        services: AgentServices,
        changed: Callable[[], None],
    ) -> None:
        self._session, self._pane, self._dialogs = session, pane, dialogs
        self._attachments, self._services, self._changed = attachments, services, changed
        self.copy: ProjectCopy | None = None  # that the conversation works in
        self._under_review: set[str] = set()
        self.table: CommandTable = {"drafts": self.drafts}

    @property
    def _own(self) -> tuple[Path, str]:
        """The real project, and the draft of it that the whole conversation is in, if there is one."""
        return (self.copy.root, self.copy.id) if self.copy else (self._session.root, self._session.hosted_draft)

    @property
    def for_hosted(self) -> CommandTable:
        """What our own agent would do by itself."""
        return {"draft": self.draft, "undo": self.undo, "redo": self.redo} if self._own[1] else {}

    async def drafts(self, wanted: str) -> None:
        """Review one of this project's drafts: /drafts [ID]"""
        session, root = self._session, self.copy.root if self.copy else self._pane.root
        found = await asyncio.to_thread(self._services.open_drafts, root)
        if not (found := [one for one in found if one.id.startswith(wanted.lower())]):
            raise WtermError(f"This project has no open draft{wanted and f' {wanted}'}.")
        choices = [Choice(one, one.title or one.id, f"{one.changes} · {ago(one.created)}") for one in found]
        if not (chosen := found[0] if len(found) == 1 else await self._dialogs.pick("Review which draft?", choices)):
            return
        if (
            not session.foreign
            and chosen.conversation
            and chosen.conversation == session.state.conversation
            and session.state.draft
            and not session.busy
        ):
            session.queue(Prompt("/draft"))
        else:
            await self.review(root, chosen.id)

    async def draft(self, _: str) -> None:
        """Review the agent's draft"""
        await self.review(*self._own)

    async def after_turn(self) -> None:
        if self.copy and (held := await self.copy.news()):
            self._show_held(held)
            await self.draft("")

    async def undo(self, words: str) -> None:
        """Revert the files that were last accepted"""
        async with self._own_agent(self._own[0]) as link:
            await link.prompt(Prompt(f"/undo {words}"))

    async def redo(self, words: str) -> None:
        """Take back the last undo"""
        async with self._own_agent(self._own[0]) as link:
            await link.prompt(Prompt(f"/redo {words}"))

    async def review(self, root: Path, draft: str) -> None:
        if draft in self._under_review:
            return
        session, is_hosted = self._session, draft == self._own[1]
        summary = session.transcript.last_words * is_hosted
        self._under_review.add(draft)
        try:
            async with self._own_agent(root) as link:
                outcome = await link.review_draft(draft, summary)
        finally:
            self._under_review.discard(draft)
        if is_hosted:
            self._show_held(outcome.held)
        if outcome.kind != "revise":
            session.tell(outcome.for_user + f" {'/draft' if is_hosted else '/drafts'} reviews it." * bool(outcome.held))
            if is_hosted and outcome.kind != "later":
                self._attachments.add("what landed", Attachment("what landed", outcome.text))
        elif is_hosted:
            session.queue(Prompt(outcome.text))
        else:
            self._dialogs.copy(outcome.text)
            session.tell(f"This is copied, for the program that works in the draft {draft}:\n{outcome.text}")

    def _show_held(self, held: str) -> None:
        self._session.copy_holds = held if self.copy else ""
        self._session.show_options(draft=held)

    @asynccontextmanager
    async def _own_agent(self, root: Path) -> AsyncIterator[AgentLink]:
        def show(event: Event) -> None:
            if isinstance(event, Notice | ToolStarted | ToolFinished):
                self._session.transcript.apply(event)
                self._changed()

        async with aclosing(self._session.new_terminals()) as terminals:
            client = self._session.client_for(terminals)
            async with self._services.connect(
                own_command("acp"), client, show, self._session.environment, lends=True, shared=True
            ) as link:
                await link.open(root)
                yield link
