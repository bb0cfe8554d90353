"""`wterm acp`, against the SDK's own client, which knows none of our extensions."""

import asyncio
import os
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema

from tests.support.basics import WTERM, until, write_files
from tests.support.model_server import ModelServer, Reply


class Editor:
    def __init__(self):
        self.updates, self.asked, self.answers, self.extensions = [], [], [], []

    async def session_update(self, update, **_):
        self.updates.append(update)

    async def request_permission(self, tool_call, options, **_):
        self.asked.append(tool_call)
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(option_id=options[self.answers.pop(0)].option_id)
        )

    async def ext_notification(self, method, params):
        self.extensions.append(method)

    def text(self, kind=schema.AgentMessageChunk):
        return "".join(update.content.text for update in self.updates if isinstance(update, kind))


@asynccontextmanager
async def serving(project, *script):
    editor = Editor()
    with ModelServer(*script) as server:
        async with acp.spawn_agent_process(editor, WTERM, "acp", env=os.environ | server.env()) as (agent, _):
            await agent.initialize(acp.PROTOCOL_VERSION)
            yield agent, (await agent.new_session(str(project), mcp_servers=[])).session_id, editor, server
    assert not editor.extensions


def words(text):
    return [schema.TextContentBlock(text=text)]


async def test_an_editor_reviews_approves_answers_and_reloads(project):
    write_files(project, {"a.txt": "one\n", "b.txt": "linked\n"})
    calls = [
        ("edit", {"path": "a.txt", "old": "one", "new": "two"}),
        ("run_command", {"command": "touch refused"}),
        ("run_command", {"command": "cat a.txt"}),
        ("ask_user", {"question": "Which?", "choices": ["red", "blue"]}),
    ]
    async with serving(project, Reply(calls=calls), "All done.") as (agent, session, editor, server):
        editor.answers += [0, -1, 1]
        link = schema.ResourceContentBlock(name="b", uri=(project / "b.txt").as_uri())
        assert (await agent.prompt(session, [*words("change it"), link])).stop_reason == "end_turn"
        diff = editor.asked[0].content[0]
        assert (diff.path, diff.old_text, diff.new_text) == (str(project / "a.txt"), "one\n", "two\n")
        assert "linked" in server.requests[0].text
        assert ["two" in server.requests[1].results[2], "blue" in server.requests[1].results[3]] == [True, True]
        finished = [update.status for update in editor.updates if isinstance(update, schema.ToolCallProgress)]
        assert finished == ["completed", "failed", "completed", "completed"]
        assert not (project / "refused").exists()

        assert [one.session_id for one in (await agent.list_sessions(str(project))).sessions] == [session]
        editor.updates.clear()
        await agent.load_session(str(project), session, mcp_servers=[])
        await until(lambda: editor.text() == "All done.")
        assert editor.text(schema.UserMessageChunk).startswith("change it")


async def test_an_editor_cancels_switches_modes_and_hears_of_errors(project):
    write = Reply(calls=[("write", {"path": "new.txt", "content": "x"})])
    script = (Reply("Thinking aloud.", ending="hold"), Reply("Bad key", status=401), write, "Written.")
    async with serving(project, *script) as (agent, session, editor, _):
        turn = asyncio.create_task(agent.prompt(session, words("go")))
        await until(editor.text)
        await agent.cancel(session)
        assert (await turn).stop_reason == "cancelled"
        with pytest.raises(acp.RequestError, match="Bad key"):
            await agent.prompt(session, words("again"))
        with pytest.raises(acp.RequestError):
            await agent.set_session_mode(session, "reckless")
        await agent.set_session_mode(session, "edits")
        await agent.prompt(session, words("write"))
    assert ((project / "new.txt").exists(), editor.asked) == (True, [])
