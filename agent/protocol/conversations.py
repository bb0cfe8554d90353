"""The conversations that an agent has stored, as its client reaches them."""

from typing import Protocol

from msgspec import Struct


class Summary(Struct, frozen=True):
    id: str
    root: str
    title: str
    updated: float  # seconds since the epoch
    parent: str = ""  # set for a child agent's


class Conversations(Protocol):
    """`conversation` is an id, or its start. Failures are WtermErrors."""

    async def search(self, root: str | None, query: str = "") -> list[Summary]:
        """Those of a project, or of all, that hold each word of the query. Newest first."""

    async def find(self, conversation: str) -> Summary: ...

    async def fork(self, conversation: str) -> Summary: ...

    async def export(self, conversation: str) -> str:
        """As Markdown."""

    async def delete(self, conversation: str) -> str:
        """Returns a warning, if its words may be left somewhere."""

    async def prompts(self, conversation: str) -> list[str]:
        """What the user typed in it. This takes the whole id."""

    async def damage_report(self) -> str:
        """What to tell the user, once, after a damaged database was replaced."""
