"""Our client, against an agent written on the SDK's other side."""

import asyncio
import sys
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest

from agent.acp.client import connect
from agent.protocol.client import Verdict
from agent.protocol.events import State, Text, ToolFinished, ToolStarted, TurnEnded, UserMessage
from agent.protocol.link import AgentGone
from agent.protocol.prompts import Prompt
from agent.protocol.review import ReviewVerdict
from common.errors import WtermError
from tests.support.basics import until, write_files
from tests.support.clients import ScriptedClient

GUEST = [sys.executable, "-I", str(Path(__file__).with_name("guest_agent.py"))]


@asynccontextmanager
async def hosting(project, **options):
    write_files(project, {"a.txt": "one\ntwo\n", ".env": "A=1\nB=ochre\n"})
    events = []
    async with aclosing(ScriptedClient(project)) as client, connect(GUEST, client, events.append, **options) as link:
        await link.open(project)

        async def say(text):
            await link.prompt(Prompt(text))
            return [event.text for event in events if isinstance(event, Text)][-1]

        yield link, client, events, say


async def test_a_guest_uses_our_dialogs_and_terminals(project):
    async with hosting(project) as (link, client, events, say):
        assert not link.is_ours
        client.answers.append(Verdict("no"))
        assert await say("ask") == "stop"
        assert [type(event) for event in events] == [State, UserMessage, ToolStarted, ToolFinished, Text, TurnEnded]
        assert "rm -r build" in client.approvals[0].subject
        assert await say("run echo $((6*7)); exit 3") == "42 3"
        assert await say("read a.txt") == "two\n"
        client.answers.append(Verdict("no"))
        assert (await say("read .env")).startswith("refused")
        assert not await link.steer(Prompt("faster"))


async def test_a_guest_gets_secrets_masked(project):
    write_files(project, {"a.key": "violet-lantern", "log": "one\nbad key violet-lantern\n"})
    async with hosting(project) as (_, _, _, say):
        assert await say("read log") == "bad key [masked secret]\n"
        assert await say("run cat a.key") == "[masked secret] 0"


async def test_a_guests_write_is_reviewed_exactly_once(project):
    async with hosting(project) as (_, client, _, say):
        client.answers.append(ReviewVerdict(None, "no thanks"))
        assert "no thanks" in await say("write junk")
        assert (project / "a.txt").read_text() == "one\ntwo\n"
        await say("show_then_write one\n2\n")
        assert ((project / "a.txt").read_text(), len(client.reviews)) == ("one\n2\n", 2)
        await say("show_then_write not what was shown")
        assert client.reviews[-1].changes.files[0].after == b"not what was shown"


async def test_each_of_a_guests_calls_gets_one_card_with_its_real_title(project):
    async with hosting(project) as (link, _, events, say):
        await say("habits")
        with pytest.raises(WtermError, match="sign in there"):
            await link.open(project / "locked")
    assert [event.title for event in events if isinstance(event, ToolStarted)] == ["habits", "ls -l", "make"]
    assert [event.output for event in events if isinstance(event, ToolFinished)] == ["fine", "fine", ""]


async def test_a_remote_worker_gets_no_file_or_terminal(project):
    async with hosting(project, lends=False) as (_, _, _, say):
        for text in ("read a.txt", "write junk"):
            assert (await say(text)).startswith("refused")
        assert (await say("run touch made")).startswith("refused")
    assert sorted(path.name for path in project.iterdir()) == [".env", ".git", "a.txt"]


async def test_cancel_withdraws_a_guests_question(project):
    async with hosting(project) as (link, client, _, _):
        asked = []

        async def never(approval):
            asked.append(approval)
            await asyncio.Future()

        client.approve = never
        turn = asyncio.create_task(link.prompt(Prompt("ask")))
        await until(lambda: asked)
        await link.cancel()
        assert await turn == "cancelled"


async def test_an_agent_that_dies_is_reported_with_its_last_words(project):
    async with hosting(project) as (link, _, _, say):
        with pytest.raises(AgentGone, match="out of cheese"):
            await say("die")
        await link.wait_closed()


async def test_a_missing_program_is_named(project):
    with pytest.raises(AgentGone, match="no-such-agent"):
        async with connect(["no-such-agent"], ScriptedClient(project), print):
            pass
