"""The agent's way to the user, when the user is at a window."""

import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from agent.protocol.client import Approval, Question, Verdict
from agent.protocol.review import Review, ReviewVerdict
from agent.protocol.terminals import Terminals
from app.ui.conversation.dialogs import Dialogs, ModeWanted, Postponed
from app.ui.conversation.requests import RequestQueue

Answer = TypeVar("Answer")

FRESH_SECONDS = 3.0  # a draft's review that has waited longer is made anew: the project and other drafts move on


class WindowClient:
    def __init__(
        self,
        terminals: Terminals,
        dialogs: Dialogs,
        requests: RequestQueue,
        stop_turn: Callable[[], Awaitable[None]],
        change_mode: Callable[[], Awaitable[bool]],
    ) -> None:
        """`change_mode` lets the user choose one, and says whether it is another."""
        self.terminals = terminals
        self._dialogs, self._requests, self._stop_turn, self._change_mode = dialogs, requests, stop_turn, change_mode

    async def approve(self, approval: Approval) -> Verdict:
        again = Verdict("again") if approval.follows_mode else None
        verdict = await self._request(approval.title, lambda: self._dialogs.approve(approval), again)
        if verdict is None:
            await self._stop_turn()
        return verdict or Verdict("no")

    async def review(self, review: Review) -> ReviewVerdict:
        title = review.changes.title if review.draft else f"Review: {review.changes.title}"
        again = ReviewVerdict(None, action="again") if review.follows_mode else None
        show, made = await self._dialogs.prepare_review(review), time.monotonic()

        async def show_if_fresh() -> ReviewVerdict | None:
            is_stale = review.draft and time.monotonic() > made + FRESH_SECONDS
            return ReviewVerdict(None, action="again") if is_stale else await show()

        verdict = await self._request(title, show_if_fresh, again, bool(review.draft))
        if verdict is None:
            await self._stop_turn()
        return verdict or ReviewVerdict(None)

    async def ask(self, question: Question) -> str | None:
        return await self._request(question.text, lambda: self._dialogs.ask(question))

    async def _request(
        self,
        title: str,
        show: Callable[[], Awaitable[Answer | None]],
        again: Answer | None = None,
        is_draft: bool = False,
    ) -> Answer | None:
        """The user may go to their shell or the menu meanwhile. The dialog is back when they are.

        The answer is `again`, if there is one, once they have changed the mode from this request or one before it.
        """
        requests, mode_changes = self._requests, self._requests.mode_changes
        async with requests.turn(title, is_draft=is_draft):
            while again is None or mode_changes == requests.mode_changes:
                try:
                    return await show()
                except Postponed:
                    await requests.user_is_back()
                except ModeWanted:
                    requests.mode_changes += await self._change_mode()
            return again
