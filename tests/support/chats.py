"""A real conversation, in this process, against the scripted model server."""

import os
from contextlib import asynccontextmanager
from unittest import mock

from agent.acp.client import connect
from agent.core.conversations.conversation import Conversation
from agent.features.agent import Agent
from agent.protocol.events import Notice, Text
from agent.protocol.prompts import Prompt
from app.settings import load_settings
from tests.support.clients import ScriptedClient
from tests.support.model_server import ModelServer


class Chat:
    def __init__(self, root, server, conversation, cwd, settings):
        self.server, self.requests = server, server.requests
        self.client, self.events = ScriptedClient(cwd or root), []
        opened = Conversation.open(conversation) if conversation else Conversation(root)
        self.agent = Agent(opened, load_settings(root, **settings), self.client, self.events.append, connect)
        self.session = self.agent.session
        self.conversation = opened

    async def say(self, text, **more):
        return await self.session.prompt(Prompt(text, **more))

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def text(self):
        return "".join(event.text for event in self.seen(Text))

    @property
    def notices(self):
        return "\n".join(event.text for event in self.seen(Notice))


@asynccontextmanager
async def chat(root, /, *script, provider="openai", otherwise=None, conversation=None, cwd=None, **settings):
    with ModelServer(*script, otherwise=otherwise) as server, mock.patch.dict(os.environ, server.env(provider)):
        opened = Chat(root, server, conversation, cwd, settings)
        try:
            yield opened
        finally:
            await opened.session.aclose()
            await opened.client.aclose()


def assert_calls_are_paired(messages):
    """As providers demand of OpenAI-style messages: each call's one result follows it directly."""
    awaited, seen = [], set()
    for message in messages:
        if message["role"] == "tool":
            assert message["tool_call_id"] == awaited.pop(0)
            continue
        assert not awaited
        awaited = [call["id"] for call in message.get("tool_calls", ())]
        assert len(seen | set(awaited)) == len(seen) + len(awaited)
        seen |= set(awaited)
    assert not awaited
