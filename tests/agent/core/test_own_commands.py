"""/context and /rename."""

import re

from agent.core.conversations import store
from agent.protocol.events import State, Usage
from tests.support.basics import write_files
from tests.support.chats import chat
from tests.support.model_server import Reply


async def test_context_names_what_fills_it(project):
    write_files(project, {"big.txt": "some words here\n" * 2000, "AGENTS.md": "Be brief.\n" * 100})
    async with chat(project, Reply(calls=[("read_files", {"files": [{"path": "big.txt"}]})]), "Read.") as it:
        await it.say("read it")
        await it.say("/context")
    rows = [(int(size.replace(",", "")), name) for size, name in re.findall(r"(?m)^ *([\d,]+)  (.+)", it.notices)]
    names, used = [name for _, name in rows], it.seen(Usage)[-1].context_used
    assert (names[0], names[-1], "Rules" in names) == ("Results of read_files", "read_files big.txt", True)
    assert abs(sum(size for size, _ in rows[:-1]) - used) < len(rows)


async def test_a_name_holds_whenever_it_is_given_and_can_be_searched_for(project):
    async with chat(project, "One.", "Two.") as it:
        await it.say("/rename early")
        await it.say("first")
        assert [one.title for one in store.search(project)] == ["early"]
        await it.say("/rename  The\nLogin bug ")
        await it.say("second")
    async with chat(project, conversation=it.conversation.id) as resumed:
        resumed.session.show_state()
    assert (
        [one.title for one in store.search(project, "login second")]
        == [resumed.seen(State)[-1].title]
        == ["The Login bug"]
    )
