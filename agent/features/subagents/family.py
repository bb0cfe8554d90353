"""A conversation's children, and the limits on them."""

import asyncio
import re
from collections import Counter
from typing import TYPE_CHECKING

from agent.core.context import Context
from agent.core.settings import ExternalAgent
from agent.core.tools import Result
from common.errors import WtermError

if TYPE_CHECKING:
    from agent.features.subagents.child import Child

MOST_DEPTH = 2  # children and grandchildren
MOST_RUNNING = 4
MOST_IN_A_TURN = 16


class _Runs(Counter[str]):
    """How often children were set to work in each turn. A service of the eldest, so grandchildren count too."""

    def __init__(self, _eldest: Context) -> None:
        super().__init__()


class Family:
    """A service of the context. Children work within their parent's turn, which waits for them or cancels them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.children: dict[str, Child] = {}
        self._awaited: set[str] = set()
        self._runs = context.eldest.service(_Runs)

    def add(self, name: str, in_worktree: bool, worker: ExternalAgent | None) -> "Child":
        from agent.features.subagents.child import Child  # which imports the loop, and with it the tools

        self._refuse_past_limits()
        stem = re.sub(r"[^\w-]+", "-", name).strip("-").lower()[:24] or "agent"
        name = stem if name and stem not in (*self.children, "parent") else f"{stem}-{len(self.children) + 1}"
        while name in self.children:
            name += "-2"
        self.children[name] = Child(self._context, name, in_worktree, worker)
        return self.children[name]

    def find(self, name: str) -> "Child":
        if (child := self.children.get(name.strip().lower())) is None:
            raise WtermError(f"There is no child named {name!r}. There are: {', '.join(self.children) or 'none'}.")
        return child

    async def send(self, child: "Child", message: str) -> None:
        """Sets it to work if it is idle, and returns at once."""
        if not child.can_go_on:
            raise WtermError(f"{child.name} has finished, and its worktree is closed. Start another agent.")
        if not child.running:
            self._refuse_past_limits()
            self._runs[self._context.eldest.conversation.turn.id] += 1
            child.task = asyncio.create_task(child.work())
            self._context.background.add(child.task)
            child.task.add_done_callback(lambda task: self._finished(child, task))
        await child.tell(message)

    async def wait_for(self, child: "Child") -> Result:
        if child.task and child.running:
            self._awaited.add(child.name)
            try:
                await asyncio.wait([child.task])
            finally:
                self._awaited.discard(child.name)
        return child.result or Result(f"{child.name} was cancelled.", ok=False)

    def _finished(self, child: "Child", task: asyncio.Task[Result]) -> None:
        self._context.background.discard(task)
        if child.name not in self._awaited and child.result:
            self._context.remind(f"A child agent reports, in its words and not the user's. {child.result.text}")
        self._context.news.set()

    def _refuse_past_limits(self) -> None:
        if self._runs[self._context.eldest.conversation.turn.id] >= MOST_IN_A_TURN:
            raise WtermError(f"One turn may set child agents to work at most {MOST_IN_A_TURN} times.")
        if sum(child.running for child in self.children.values()) >= MOST_RUNNING:
            raise WtermError(f"At most {MOST_RUNNING} children work at once. Wait for one with fetch_conversation.")
