"""Nothing that is running ends with its conversation unasked."""

import os

import pytest

from agent.core.conversations import store
from agent.core.conversations.conversation import Conversation
from agent.model.entries import UserEntry
from agent.protocol.terminals import Launch
from tests.support.basics import until, write_files


def stored(root, prompt):
    conversation = Conversation(root, title=prompt)
    conversation.add(UserEntry(prompt, prompt))
    return conversation.id


@pytest.fixture
async def working(app, project):
    app.controller.submit("/resume " + (opened := stored(project, "open one")))
    await until(lambda: app.link.opened[-1] == opened)
    await app.send("work")
    return app


@pytest.mark.parametrize("command", ["/new", "/fork", "/continue", "/resume OTHER", "/switch", "/agent other"])
async def test_leaving_a_running_turn_asks(working, project, home, tmp_path, command):
    app, first, turn = working, working.link, working.link.turn
    write_files(home, {".config/wterm/config.toml": 'agents.other.command = ["other"]'})
    command, app.pane.root = command.replace("OTHER", stored(project, "newer one")), tmp_path
    before = list(first.opened)
    app.controller.submit(command)
    await app.shows("Leave this conversation?", "the agent's turn")
    app.press("n")
    await app.hides("Leave this")
    assert (turn.done(), first.opened, len(store.search(None))) == (False, before, 2)
    app.controller.submit(command)
    await app.shows("Leave this conversation?")
    app.press("y")
    await until(lambda: turn.done() and (first.opened != before or app.link is not first))


@pytest.mark.parametrize("command", ["sleep 100", "sleep 100 &"])
async def test_a_server_counts_after_its_turn_and_a_declined_prompt_comes_back(app, project, command):
    terminals = app.link.client.terminals
    handle = await terminals.start(Launch(["sh", "-c", command], str(project), dict(os.environ), "the server"))
    await terminals.read(handle, 20 * command.endswith("&"))
    app.press(*"/new next job", "enter")
    await app.shows("Still running", "the server")
    app.press("escape")
    await app.shows("❯ /new next job")
    await terminals.kill(handle)
    app.press("enter")
    await until(lambda: app.link.prompts)


async def test_deleting_the_open_conversation_names_its_turn_and_ends_it_first(working, project):
    working.controller.submit("/resume")
    await working.shows("Conversations", "open one")
    working.press("ctrl+d")
    await working.shows("Delete it for good?", "the agent's turn")
    working.press("y")
    await working.shows("nothing here")
    assert working.link.turn.done()
    assert working.link.opened[-1] is None
