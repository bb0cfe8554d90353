"""The user, as a child agent reaches them: through its parent, and under its own name."""

from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from agent.protocol.client import Approval, Client, Question, Verdict
from agent.protocol.review import Review, ReviewVerdict
from agent.protocol.terminals import Shell, Terminals


class ChildClient:
    def __init__(self, client: Client, name: str, worktree: Path | None = None) -> None:
        self._client = client
        self._name = name
        self.terminals = (
            cast(Terminals, _WorktreeTerminals(client.terminals, worktree)) if worktree else client.terminals
        )

    async def approve(self, approval: Approval) -> Verdict:
        return await self._client.approve(replace(approval, asker=self._signed(approval.asker)))

    async def review(self, review: Review) -> ReviewVerdict:
        return await self._client.review(replace(review, asker=self._signed(review.asker)))

    async def ask(self, question: Question) -> str | None:
        return await self._client.ask(replace(question, asker=self._signed(question.asker)))

    def _signed(self, asker: str) -> str:
        return f"{self._name}/{asker}" if asker else self._name


class _WorktreeTerminals:
    """The parent's terminals, with the shell's directory moved into a worktree."""

    def __init__(self, terminals: Terminals, worktree: Path) -> None:
        self._terminals = terminals
        self._worktree = worktree

    def __getattr__(self, name: str) -> Any:
        return getattr(self._terminals, name)

    async def shell(self) -> Shell:
        return replace(await self._terminals.shell(), cwd=str(self._worktree))
