"""The agent's way to the user, when the user is at the panel."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from agent.protocol.client import Approval, Question, Verdict
from agent.protocol.review import Review, ReviewVerdict
from app.ui.dialogs.approval import ApprovalDialog
from app.ui.dialogs.base import Answer, Dialog
from app.ui.dialogs.question import QuestionDialog
from app.ui.panel.terminals import PanelTerminals

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel


class PanelClient:
    def __init__(self, panel: "AgentPanel", terminals: PanelTerminals) -> None:
        self.terminals = terminals
        self._panel, self._desk, self._attention = panel, panel.desk, panel.attention

    async def approve(self, approval: Approval) -> Verdict:
        verdict = await self._put(approval.title, lambda: ApprovalDialog(approval))
        if verdict is None:
            await self._panel.session.cancel()
        return verdict or Verdict("no")

    async def review(self, review: Review) -> ReviewVerdict:
        await asyncio.to_thread(import_module, "app.ui.review.dialog")
        from app.ui.review.dialog import ReviewDialog, sheets_of

        sheets = await asyncio.to_thread(sheets_of, review)
        verdict = await self._put(f"Review: {review.changes.title}", lambda: ReviewDialog(self._desk, review, sheets))
        if verdict is None:
            await self._panel.session.cancel()
        return verdict or ReviewVerdict(None)

    async def ask(self, question: Question) -> str | None:
        return await self._put(question.text, lambda: QuestionDialog(question))

    async def _put(self, request: str, make: Callable[[], Dialog[Answer]]) -> Answer | None:
        """The user may go to their shell or the menu meanwhile. The dialog is back when they are."""
        async with self._attention.held(request):
            while True:
                dialog = make()
                dialog.later_key = self._desk.settings.keys.agent
                dialog.keep_clear = self._panel.size.width + 1  # what led to the request stays in sight
                answer = await dialog.ask(self._desk.app)
                if not dialog.put_off:
                    return answer
                await self._attention.user_is_back()
