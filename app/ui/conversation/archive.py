"""The stored conversations, which the agent's process lists, forks, exports and deletes for us."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from agent.protocol.conversations import Conversations, Summary
from app.ui.conversation.images import named_path
from app.ui.conversation.session import AgentSession
from common.errors import WtermError


class Archive:
    def __init__(self, session: AgentSession) -> None:
        self._session = session

    @property
    def root(self) -> Path:
        return self._session.root

    def is_open(self, summary: Summary) -> bool:
        return summary.id == self._session.state.conversation

    def running_in(self, summary: Summary) -> list[str]:
        return self._session.running if self.is_open(summary) else []

    async def search(self, query: str = "", *, everywhere: bool = False) -> list[Summary]:
        root = None if everywhere else self._session.directory or str(self.root)
        return await (await self._store()).search(root, query)

    async def find(self, conversation: str) -> Summary:
        return await (await self._store()).find(conversation)

    async def current(self) -> Summary:
        if found := next(filter(self.is_open, await self.search()), None):
            return found
        raise WtermError("Nothing has been said in this conversation yet.")

    async def fork(self, summary: Summary) -> Summary:
        return await (await self._store()).fork(summary.id)

    async def export(self, summary: Summary, place: str = "") -> Path:
        """Write it as Markdown, to a new file or into a folder. Nothing is overwritten."""
        path = named_path(place, self._session.folder)
        if path.is_dir():
            words = "-".join(re.findall(r"\w+", summary.title.lower())[:6])[:60]
            path /= f"{words or 'conversation'}-{summary.id[:6]}.md"
        text = await (await self._store()).export(summary.id)
        try:
            path.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            raise WtermError(f"{path} exists already. Name a new file: /export PATH") from None
        await asyncio.to_thread(path.write_text, text, encoding="utf-8")
        return path

    async def delete(self, summary: Summary) -> None:
        if self.is_open(summary):
            await self._session.open(self.root)
        if warning := await (await self._store()).delete(summary.id):
            self._session.tell(warning, "warning")

    @asynccontextmanager
    async def reporting_damage(self) -> AsyncIterator[None]:
        """Afterwards, since opening a conversation clears the transcript."""
        try:
            yield
        finally:
            with suppress(WtermError):  # the report keeps until an agent is there to give it
                if (link := self._session.process.current) and (report := await link.conversations.damage_report()):
                    self._session.tell(report, "warning")

    async def _store(self) -> Conversations:
        return (await self._session.process.link()).conversations
