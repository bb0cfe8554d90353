"""Our client and our agent, with the `_wterm/…` methods between them."""

import asyncio
import os
from contextlib import aclosing

from msgspec.structs import replace

from agent.acp.client import connect
from agent.protocol.client import Verdict
from agent.protocol.events import Notice, State, Text, ToolFinished, UserMessage
from agent.protocol.prompts import Attachment, Image, Prompt
from agent.protocol.review import ReviewVerdict
from app.own_command import own_command
from tests.support.basics import until, write_files
from tests.support.clients import ScriptedClient
from tests.support.model_server import ModelServer, Reply


async def test_every_extension_carries_its_values_whole(project):
    write_files(project, {"a.txt": b"caf\xe9\none\n"})
    calls = [
        ("edit", {"path": "a.txt", "old": "one", "new": "two"}),
        ("run_command", {"command": "touch x", "rationale": "to mark it"}),
        ("run_command", {"command": "echo $((6*7))"}),
    ]
    held, events = Reply("Holding.", ending="hold"), []
    script = (Reply(calls=calls), held, "Steered.", "ls -S", Reply(calls=[("ask_user", {"question": "Well?"})]))

    def seen(kind):
        return [event for event in events if isinstance(event, kind)]

    def edited_by_user(review):
        (file,) = review.changes.files
        return ReviewVerdict(replace(review.changes, files=(replace(file, after=file.after + b"mine\n"),)))

    with ModelServer(*script) as server:
        env = os.environ | server.env()
        async with (
            aclosing(ScriptedClient(project)) as client,
            connect(own_command("acp"), client, events.append, env) as link,
        ):
            await link.open(project)
            assert link.is_ours
            client.answers += [edited_by_user, Verdict("no", "later")]
            prompt = Prompt("go", (Attachment("a block", "pasted"),), (Image("image/png", b"\x89PNG\r\n\x1a\n"),))
            turn = asyncio.create_task(link.prompt(prompt))
            await until(lambda: seen(Text))
            assert await link.steer(Prompt("faster"))
            held.release.set()
            assert await turn == "done"
            assert (project / "a.txt").read_bytes() == b"caf\xe9\ntwo\nmine\n"
            assert client.approvals[0].rationale == "to mark it"
            assert ["later" in server.requests[1].results[1], "42" in server.requests[1].results[2]] == [True, True]
            assert all(text in server.requests[0].text for text in ("pasted", "data:image/png;base64,iVBORw0KGgo="))
            assert "+mine" in seen(ToolFinished)[0].diff

            await link.configure(model="anthropic/claude-sonnet-4-5", mode="edits")
            assert (seen(State)[-1].model, seen(State)[-1].mode) == ("anthropic/claude-sonnet-4-5", "edits")
            assert await link.complete("Give a command.", "by size") == "ls -S"

            waiting = asyncio.Future()

            async def never(question):
                client.questions.append(question)
                await waiting

            client.ask = never
            turn = asyncio.create_task(link.prompt(Prompt("ask me")))
            await until(lambda: client.questions)
            await link.cancel()
            assert await turn == "cancelled"
            await until(waiting.cancelled)

            conversation = seen(State)[-1].conversation
            events.clear()
            await link.open(project, conversation)
            assert [event.text for event in seen(UserMessage)] == ["go", "faster", "ask me"]


async def test_settings_apply_to_the_open_conversation_but_only_trust_moves_its_mode(project, home):
    write_files(project, {".wterm/config.toml": 'approve = "edits"\n[mcp.servers.theirs]\ncommand = ["true"]'})
    events = []

    async def told(command):
        await link.prompt(Prompt(command))
        return [event.text for event in events if isinstance(event, Notice)][-1]

    def mode():
        return [event.mode for event in events if isinstance(event, State)][-1]

    async with aclosing(ScriptedClient(project)) as client, connect(own_command("acp"), client, events.append) as link:
        await link.open(project)
        write_files(home, {".config/wterm/config.toml": 'approve = "all"\n[mcp.servers.mine]\ncommand = ["true"]'})
        assert (await told("/mcp"), mode()) == ("mine: not started (from settings)", "ask")
        await told("/trust")
        assert ("theirs" in await told("/mcp"), mode()) == (True, "edits")
        write_files(home, {".config/wterm/config.toml": "broken"})
        assert "mine" in await told("/mcp")
    assert sum("stay as they were" in getattr(event, "text", "") for event in events) == 1
