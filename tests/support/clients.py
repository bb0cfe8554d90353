"""A scripted user, and a context in which to call tools through the real gate."""

import json
from contextlib import asynccontextmanager

from agent.core.context import Context
from agent.core.conversations.conversation import Conversation
from agent.core.gate import call_tool
from agent.features.files.edit import seen_files
from agent.protocol.client import Verdict
from agent.protocol.review import ReviewVerdict
from app.settings import load_settings


class ScriptedClient:
    """Gives the answers queued in `answers` (values, or functions of the request), and then says yes."""

    def __init__(self, root):
        self.root = root
        self.answers, self.approvals, self.reviews, self.questions = [], [], [], []
        self._terminals = None

    @property
    def terminals(self):
        from app.terminal.local import LocalTerminals

        self._terminals = self._terminals or LocalTerminals(self.root)
        return self._terminals

    def _answer(self, request, default):
        answer = self.answers.pop(0) if self.answers else default
        return answer(request) if callable(answer) else answer

    async def approve(self, approval):
        self.approvals.append(approval)
        return self._answer(approval, Verdict("yes"))

    async def review(self, review):
        self.reviews.append(review)
        return self._answer(review, ReviewVerdict(review.changes))

    async def ask(self, question):
        self.questions.append(question)
        return self._answer(question, None)

    async def aclose(self):
        if self._terminals:
            await self._terminals.aclose()


class Workbench:
    def __init__(self, root, mode, **settings):
        self.client, self.events = ScriptedClient(root), []
        loaded = load_settings(root, **settings)
        self.context = Context(root, root, loaded, self.client, Conversation(root), self.events.append, mode)

    async def call(self, tool, /, **arguments):
        result = await call_tool(self.context, f"call-{len(self.events)}", tool, json.dumps(arguments))
        self.context.service(seen_files).note(result.sights, result.text)
        return result


@asynccontextmanager
async def workbench(root, mode="ask", **settings):
    bench = Workbench(root, mode, **settings)
    try:
        yield bench
    finally:
        await bench.context.aclose()
        await bench.client.aclose()
