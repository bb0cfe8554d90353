"""The agent's way to the user, when the user is at a window."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from agent.protocol.client import Approval, Question, Verdict
from agent.protocol.review import Review, ReviewVerdict
from agent.protocol.terminals import Terminals
from app.ui.conversation.dialogs import Dialogs, Postponed
from app.ui.conversation.requests import RequestQueue

Answer = TypeVar("Answer")


class WindowClient:
    def __init__(
        self, terminals: Terminals, dialogs: Dialogs, requests: RequestQueue, stop_turn: Callable[[], Awaitable[None]]
    ) -> None:
        self.terminals = terminals
        self._dialogs, self._requests, self._stop_turn = dialogs, requests, stop_turn

    async def approve(self, approval: Approval) -> Verdict:
        verdict = await self._request(approval.title, lambda: self._dialogs.approve(approval))
        if verdict is None:
            await self._stop_turn()
        return verdict or Verdict("no")

    async def review(self, review: Review) -> ReviewVerdict:
        title = review.changes.title if review.draft else f"Review: {review.changes.title}"
        verdict = await self._request(title, await self._dialogs.prepare_review(review))
        if verdict is None:
            await self._stop_turn()
        return verdict or ReviewVerdict(None)

    async def ask(self, question: Question) -> str | None:
        return await self._request(question.text, lambda: self._dialogs.ask(question))

    async def _request(self, title: str, show: Callable[[], Awaitable[Answer]]) -> Answer:
        """The user may go to their shell or the menu meanwhile. The dialog is back when they are."""
        async with self._requests.turn(title):
            while True:
                with suppress(Postponed):
                    return await show()
                await self._requests.user_is_back()
