"""Conversations that share one process of our agent."""

import asyncio
import os
import signal
from contextlib import AsyncExitStack, aclosing

import pytest

from agent.acp import client_link
from agent.acp.client import connect
from agent.protocol.events import State, Text
from agent.protocol.prompts import Prompt
from app.own_command import own_command
from common.errors import WtermError
from tests.support.basics import until
from tests.support.clients import ScriptedClient
from tests.support.model_server import ModelServer, Reply
from tests.support.processes import alive, descendants_with


class Opened:
    async def start(self, stack, root, env):
        self.events, self.client = [], await stack.enter_async_context(aclosing(ScriptedClient(root)))
        linking = connect(own_command("acp"), self.client, self.events.append, env, shared=True)
        self.link = await stack.enter_async_context(linking)
        await self.link.open(root)
        return self

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


def agents():
    return [process for process in descendants_with(os.getpid(), "acp") if "python" in process.name()]


async def test_each_has_its_own_events_and_requests_and_none_waits_for_another(project):
    held, touch = Reply("Slow", ending="hold"), Reply(calls=[("run_command", {"command": "touch a"})])
    with ModelServer(held, touch, "Quick") as server:
        async with AsyncExitStack() as stack:
            slow = await Opened().start(stack, project, os.environ | server.env())
            turn = asyncio.create_task(slow.link.prompt(Prompt("one")))
            await until(lambda: slow.seen(Text))
            async with AsyncExitStack() as inner:
                quick = await Opened().start(inner, project, os.environ | server.env())
                await quick.link.configure(reasoning="low")
                assert await quick.link.prompt(Prompt("two")) == "done"
                with pytest.raises(WtermError, match="another tab"):
                    await quick.link.open(project, slow.seen(State)[-1].conversation)
                [process] = agents()
            held.release.set()
            assert await turn == "done"
        await until(lambda: not alive(process))
    texts = ["".join(event.text for event in one.seen(Text)) for one in (slow, quick)]
    assert (texts, len(slow.client.approvals), len(quick.client.approvals)) == (["Slow", "Quick"], 0, 1)
    assert [one.seen(State)[-1].reasoning for one in (slow, quick)] == ["", "low"]


async def test_one_with_another_key_has_a_process_of_its_own(project):
    async with AsyncExitStack() as stack:
        for key in ("a", "b", "a"):
            await Opened().start(stack, project, os.environ | {"OPENAI_API_KEY": key})
        assert len(agents()) == 2


async def test_a_process_that_does_not_let_a_conversation_go_is_replaced(project, monkeypatch):
    monkeypatch.setattr(client_link, "LEAVE_SECONDS", 0.1)
    async with AsyncExitStack() as stack:
        bystander = await Opened().start(stack, project, os.environ)
        async with AsyncExitStack() as inner:
            await Opened().start(inner, project, os.environ)
            [stuck] = agents()
            stuck.send_signal(signal.SIGSTOP)
        await bystander.link.wait_closed()
        await Opened().start(stack, project, os.environ)
        assert (alive(stuck), len(agents())) == (False, 1)
