"""The stored conversations, served to our own client."""

import asyncio
from pathlib import Path

from agent.core.conversations import store
from agent.core.conversations.database import damaged_copies, take_damage_report
from agent.core.conversations.export import as_markdown
from agent.model.entries import UserEntry
from agent.protocol.conversations import Summary


class StoredConversations:
    """Implements `Conversations`. Each call runs in a thread, so that a running turn goes on meanwhile."""

    async def search(self, root: str | None, query: str = "") -> list[Summary]:
        return await asyncio.to_thread(store.search, Path(root) if root else None, query)

    async def find(self, conversation: str) -> Summary:
        return await asyncio.to_thread(store.find, conversation)

    async def fork(self, conversation: str) -> Summary:
        return await self.find(await asyncio.to_thread(store.fork, conversation))

    async def export(self, conversation: str) -> str:
        return await asyncio.to_thread(as_markdown, conversation)

    async def delete(self, conversation: str) -> str:
        return await asyncio.to_thread(_delete, conversation)

    async def prompts(self, conversation: str) -> list[str]:
        entries = await asyncio.to_thread(store.entries, conversation)
        return [entry.typed for _, entry in entries if isinstance(entry, UserEntry) and entry.typed]

    async def damage_report(self) -> str:
        return take_damage_report()


def _delete(conversation: str) -> str:
    from agent.features.deletion import delete_conversation  # it loads a parser, which the start can do without

    delete_conversation(conversation)
    return "\n".join(f"{copy} was set aside earlier, and may still hold its words." for copy in damaged_copies())
