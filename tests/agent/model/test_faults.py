import asyncio
import email.utils
import socket
import time

import pytest

from agent.protocol.events import Retrying, ToolFinished, ToolStarted
from agent.protocol.prompts import Image
from tests.support.basics import until
from tests.support.chats import assert_calls_are_paired, chat
from tests.support.model_server import MODELS, Reply

WRITE = ("write", {"path": "new.txt", "content": "new\n"})
AT_ONCE = {"Retry-After": "0"}
both_wires = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "responses"])
async def test_rate_limits_and_server_errors_are_retried_in_view(project, provider):
    faults = [Reply("slow down", status=429, headers={"Retry-After": "0.05"})]
    faults += [Reply("broken", status=status, headers=AT_ONCE) for status in (500, 503, 529)]
    async with chat(project, *faults, "At last.", provider=provider) as it:
        assert await it.say("hello") == "done"
    waits = it.seen(Retrying)
    assert [(wait.attempt, wait.seconds) for wait in waits] == [(1, 0.05), (2, 0), (3, 0), (4, 0)]
    assert waits[0].reason == "Rate limited (429): slow down"
    assert len(it.requests) == 5


async def test_retry_after_may_be_a_date_and_the_wait_can_be_cancelled(project):
    later = email.utils.formatdate(time.time() + 200, usegmt=True)
    async with chat(project, Reply(status=429, headers={"Retry-After": later})) as it:
        turn = asyncio.create_task(it.say("hello"))
        (wait,) = await until(lambda: it.seen(Retrying))
        it.session.cancel()
        assert await turn == "cancelled"
    assert 100 < wait.seconds <= 200


@pytest.mark.parametrize(
    ("fault", "times", "says"),
    [
        (Reply("broken", status=500, headers=AT_ONCE), 8, "Gave up after 8 attempts"),
        (Reply("tomorrow", status=429, headers={"Retry-After": "86400"}), 1, "wait of 1440 minutes"),
        (Reply("You exceeded your current quota", status=429), 1, "out of credit"),
        (Reply("Incorrect", status=401), 1, "missing or refused: Incorrect. Check OPENAI_API_KEY"),
        (Reply("No such model", status=404), 1, "No such model"),
    ],
    ids=["500", "long wait", "quota", "key", "404"],
)
async def test_a_lasting_fault_ends_the_turn_but_not_the_conversation(project, fault, times, says):
    async with chat(project, *[fault] * times, "Back again.") as it:
        assert await it.say("first") == "error"
        assert await it.say("second") == "done"
    assert says in it.notices
    assert it.requests[-1]["messages"][-1]["content"].endswith("first\n\nsecond")


async def test_a_server_that_is_not_there_is_named_as_the_cause(project):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        async with chat(project, api_base=f"http://127.0.0.1:{unheard.getsockname()[1]}") as it:
            turn = asyncio.create_task(it.say("hello"))
            waits = await until(lambda: it.seen(Retrying))
            it.session.cancel()
            await turn
    assert waits[0].reason.startswith("Cannot reach the provider")


@pytest.mark.parametrize("provider", MODELS)
@pytest.mark.parametrize("ending", ["cut", "eof"])
async def test_no_call_of_an_unfinished_response_runs(project, provider, ending):
    async with chat(project, Reply("Half", calls=[WRITE], ending=ending), "Whole.", provider=provider) as it:
        assert await it.say("go") == "done"
    assert (len(it.seen(Retrying)), it.seen(ToolStarted)) == (1, [])
    assert it.requests[0] == it.requests[1]


@both_wires
async def test_a_stalled_stream_is_given_up(project, provider):
    async with chat(
        project, Reply(calls=[WRITE], ending="hold"), otherwise="Awake.", provider=provider, stall_seconds=2
    ) as it:
        assert await it.say("go") == "done"
    assert "sent nothing for 2 s" in it.seen(Retrying)[0].reason
    assert not it.seen(ToolStarted)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "responses"])
async def test_calls_cut_by_the_output_limit_are_answered_but_not_run(project, provider):
    async with chat(project, Reply(calls=[WRITE], ending="length"), "Smaller.", provider=provider, approve="all") as it:
        await it.say("go")
    assert "output limit" in it.requests[1].results[0]
    assert not (project / "new.txt").exists()


@both_wires
async def test_broken_arguments_and_unknown_tools_each_get_one_result(project, provider):
    calls = [("grep", '{"pattern": "x'), ("no.such tool", {}), ("glob", {"pattern": "*"})]
    async with chat(project, Reply(calls=calls), "Sorry.", provider=provider) as it:
        assert await it.say("go") == "done"
    broken, unknown, _ = it.requests[1].results
    assert ("not valid JSON" in broken, "no tool named" in unknown) == (True, True)
    assert [event.ok for event in it.seen(ToolFinished)] == [False, False, True]
    assert '"no.such tool"' not in it.requests[1].text


async def test_geminis_limit_per_minute_is_not_taken_for_an_empty_account(project):
    limit = Reply("You exceeded your current quota. Please retry in 0.02s.", status=429)
    async with chat(project, limit, "Now.", provider="gemini") as it:
        assert await it.say("go") == "done"
    assert it.seen(Retrying)[0].seconds == 0.02


async def test_a_call_that_gemini_could_not_form_is_asked_for_again(project):
    async with chat(project, Reply(ending="malformed"), "Better.", provider="gemini") as it:
        assert await it.say("go") == "done"
    assert it.text == "Better."


def piece(index=0, id=None, **function):
    return {"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [piece(id="a", name="glob"), piece(id="", name="", arguments='{"pattern"'), piece(id="", arguments=': "*"}')],
        [piece(name="glob", arguments='{"pattern": "*"}')],
        [piece(id="a", name="glob", arguments='{"pattern"'), piece(id="b", name="glob", arguments=': "*"}')],
    ],
    ids=["empty later", "no id", "new id each time"],
)
async def test_odd_deltas_make_one_call_with_an_id_of_its_own(project, deltas):
    async with chat(project, Reply(deltas=deltas), Reply(deltas=deltas), "Done.") as it:
        await it.say("go")
    assert [(event.name, event.arguments) for event in it.seen(ToolStarted)] == [("glob", {"pattern": "*"})] * 2
    assert_calls_are_paired(it.requests[2]["messages"])


async def test_an_image_that_the_model_refuses_does_not_poison_the_conversation(project):
    async with chat(project, Reply("image input is not supported", status=400), "Blind, but here.") as it:
        assert await it.say("look", images=(Image("image/png", b"\x89PNG\r\n\x1a\n"),)) == "done"
    assert ("image_url" in it.requests[0].text, "image_url" in it.requests[1].text) == (True, False)


async def test_an_empty_response_is_said_and_left_out_of_the_history(project):
    async with chat(project, Reply(""), "Now.", provider="anthropic") as it:
        await it.say("first")
        await it.say("second")
    assert "empty response" in it.notices
    assert [message["role"] for message in it.requests[1]["messages"]] == ["user"]
