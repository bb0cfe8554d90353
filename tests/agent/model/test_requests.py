import itertools
import json
import os

import pytest

from agent.core.tools import schema_of
from agent.model.credentials import NO_KEY, store_key
from tests.support.basics import write_files
from tests.support.chats import assert_calls_are_paired, chat
from tests.support.clients import all_tools
from tests.support.model_server import MODELS, Reply

GLOB = Reply("Looking.", calls=[("glob", {"pattern": "*"})], thinking="Private thoughts.")


async def test_each_request_extends_the_last_byte_for_byte(project):
    write_files(project, {"AGENTS.md": "Be brief."})
    async with chat(project, GLOB, "One.", GLOB, "Two.") as it:
        await it.say("first")
        it.agent.configure(mode="edits", planning=True)
        await it.say("second")
    async with chat(project, "Three.", conversation=it.conversation.id) as resumed:
        await resumed.say("third")
    requests = it.requests + resumed.requests
    for earlier, later in itertools.pairwise(requests):
        assert json.dumps(later["tools"]) == json.dumps(earlier["tools"])
        assert json.dumps(later["messages"]).startswith(json.dumps(earlier["messages"])[:-1])
    assert "cache_control" not in requests[-1].text


async def test_the_first_request_with_every_tool_is_under_24_kb(project):
    async with chat(project, "Hello.") as it:
        await it.say("hello")
    (request,) = it.requests
    offered = {tool["function"]["name"] for tool in request["tools"]}
    others = [schema_of(tool) for name, tool in all_tools().items() if name not in offered]
    assert len(json.dumps(request | {"tools": request["tools"] + others})) < 24_000


async def test_anthropic_gets_cache_marks_and_its_signed_thinking_back(project):
    async with chat(project, GLOB, "Done.", provider="anthropic") as it:
        await it.say("go")
    request = it.requests[1]
    assert "cache_control" in request["system"][-1]
    assert "cache_control" in request["messages"][-1]["content"][-1]
    assert request.text.count("cache_control") <= 4
    assert request["messages"][1]["content"][0] == {
        "type": "thinking",
        "thinking": "Private thoughts.",
        "signature": "SIGNED",
    }


@pytest.mark.parametrize("provider", ["anthropic", "gemini", "responses"])
async def test_signed_thinking_goes_back_to_its_model_and_to_no_other(project, provider):
    async with chat(project, GLOB, "Done.", "Hello.", provider=provider) as it:
        await it.say("go")
        assert "SIGNED" in it.requests[1].text
        it.agent.configure(model=it.agent.settings.with_model(MODELS["openai"]))
        await it.say("and you?")
    assert it.requests[2]["model"] == "gpt-4o"
    assert not [word for word in ("SIGNED", "Private thoughts", "toolu_") if word in it.requests[2].text]
    assert_calls_are_paired(it.requests[2]["messages"])


async def test_optional_arguments_stay_optional_on_the_responses_api(project):
    async with chat(project, "Hello.", provider="responses") as it:
        await it.say("hello")
    assert {tool["strict"] for tool in it.requests[0]["tools"]} == {False}


async def test_a_small_local_model_gets_few_tools_and_its_whole_window(project):
    async with chat(project, "Hello.", provider="ollama") as it:
        await it.say("hello")
    (request,) = it.requests
    names = {tool["function"]["name"] for tool in request["tools"]}
    assert request["options"]["num_ctx"] == 8192
    assert {"read_files", "edit", "run_command"} <= names
    assert len(names) <= 10
    assert len(request.text) < 8192


async def test_a_local_openai_server_needs_no_key(project, monkeypatch):
    async with chat(project, "Hello.", model="openai/anything") as it:
        monkeypatch.delenv("OPENAI_API_KEY")
        assert await it.say("hello") == "done"


async def test_a_key_goes_only_to_the_server_that_it_was_entered_for(project, monkeypatch):
    store_key("openai", "for-the-provider")
    async with chat(project, "One.", "Two.") as it:
        monkeypatch.delenv("OPENAI_API_KEY")
        await it.say("hello")
        monkeypatch.setenv("OPENAI_API_KEY", "exported")
        store_key(f"openai@{it.server.url}/v1", "for-the-server")
        it.agent.configure(model=it.agent.settings)
        await it.say("again")
    assert [request.headers["Authorization"] for request in it.requests] == [
        f"Bearer {NO_KEY}",
        "Bearer for-the-server",
    ]


async def test_a_model_name_without_a_provider_says_how_to_write_it(project):
    async with chat(project, model="my-llama") as it:
        assert await it.say("hello") == "error"
    assert "ollama/my-llama" in it.notices


async def test_a_key_and_an_effort_work_as_people_type_them(project):
    async with chat(project, "Hello.", provider="anthropic", reasoning="High") as it:
        os.environ["ANTHROPIC_API_KEY"] = "from-a-crlf-file\r"
        assert await it.say("hello") == "done"
    assert (it.requests[0].headers["x-api-key"], it.requests[0]["thinking"]["type"]) == ("from-a-crlf-file", "enabled")
