"""A scripted user, and an agent whose tools are called through the real gate."""

import json
from contextlib import asynccontextmanager
from pathlib import Path

from agent.acp.client import connect
from agent.core.conversations.conversation import Conversation
from agent.features.agent import Agent
from agent.protocol.client import Verdict
from agent.protocol.review import ReviewVerdict
from app.settings import load_settings
from app.terminal.local import LocalTerminals


class ScriptedClient:
    """Gives the answers queued in `answers` (values, or functions of the request), and then says yes."""

    def __init__(self, root, terminals=None):
        self.terminals = terminals or LocalTerminals(root)
        self.answers, self.approvals, self.reviews, self.questions = [], [], [], []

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
        await self.terminals.aclose()


class Workbench:
    def __init__(self, root, mode, *, parent=None, terminals=None, **settings):
        self.client, self.events = ScriptedClient(root, terminals), []
        loaded = load_settings(root, **settings)
        self.agent = Agent(Conversation(root), loaded, self.client, self.events.append, connect, parent)
        self.context = self.agent.context
        self.context.mode = mode

    async def call(self, tool, /, **arguments):
        return await self.agent.call_tool(f"call-{len(self.events)}", tool, json.dumps(arguments))

    async def command(self, name, text=""):
        [(feature, command)] = [(one, it) for one in self.agent.features for it in one.commands if it.name == name]
        return await command.run(feature, text)

    def feature(self, kind):
        return next(feature for feature in self.agent.features if isinstance(feature, kind))


@asynccontextmanager
async def workbench(root, mode="ask", **settings):
    bench = Workbench(root, mode, **settings)
    try:
        yield bench
    finally:
        await bench.agent.session.aclose()
        await bench.client.aclose()


def all_tools():
    """By name, in the order in which a model is offered them."""
    return Workbench(Path.cwd(), "ask").agent.gate.tools
