import asyncio

import pytest

from agent.protocol.client import Verdict
from agent.protocol.events import Suggestion, Text, Thinking, ToolFinished, ToolStarted, TurnEnded, Usage
from agent.protocol.prompts import Attachment, Prompt
from agent.protocol.review import ReviewVerdict
from tests.support.basics import until, write_files
from tests.support.chats import assert_calls_are_paired, chat
from tests.support.model_server import MODELS, Reply


def read(path):
    return "read_files", {"files": [{"path": path}]}


WRITE = ("write", {"path": "new.txt", "content": "new\n"})


@pytest.mark.parametrize("provider", MODELS)
async def test_results_of_parallel_calls_reach_the_model_in_order(project, provider):
    write_files(project, {"a.txt": "apple\n", "b.txt": "birch\n"})
    async with chat(project, Reply(calls=[read("a.txt"), read("b.txt")]), "Both read.", provider=provider) as it:
        assert await it.say("read them") == "done"
    first, second = it.requests[1].results
    assert ("apple" in first, "birch" in second, it.text) == (True, True, "Both read.")


async def test_reads_run_side_by_side_and_a_write_waits_for_them(project):
    write_files(project, {"a.txt": "a\n"})
    script = Reply(calls=[("grep", {"pattern": "a"}), ("glob", {"pattern": "*"}), WRITE, read("new.txt")])
    async with chat(project, script, "Done.") as it:
        await it.say("go")
    order = "".join("<" if isinstance(event, ToolStarted) else ">" for event in it.seen(ToolStarted | ToolFinished))
    assert order == "<<>><><>"
    assert "new" in it.requests[1].results[3]


async def test_thinking_tokens_and_cost_are_reported(project):
    async with chat(project, Reply("Yes.", thinking="Let me see about it.", input_tokens=1000)) as it:
        await it.say("well?")
    (usage,) = it.seen(Usage)
    assert "".join(event.text for event in it.seen(Thinking)) == "Let me see about it."
    assert (usage.input_tokens, usage.output_tokens, usage.context_size) == (1000, 20, 128_000)
    assert usage.cost == pytest.approx(1000 * 2.5e-6 + 20 * 1e-5)


async def test_tokens_are_estimated_where_the_server_counts_none(project):
    async with chat(project, Reply("Yes.", input_tokens=0)) as it:
        await it.say("well?")
    assert it.seen(Usage)[0].input_tokens == pytest.approx(len(it.requests[0].text) / 4, rel=0.2)


async def test_a_rejection_carries_its_comment_and_the_turn_goes_on(project):
    async with chat(project, Reply(calls=[WRITE, ("run_command", {"command": "touch x"})]), "As you wish.") as it:
        it.client.answers += [ReviewVerdict(None, "use tabs"), Verdict("no", "not now")]
        assert await it.say("go") == "done"
    assert "use tabs" in it.requests[1].results[0]
    assert "not now" in it.requests[1].results[1]
    assert [path.name for path in project.iterdir()] == [".git"]


async def test_cancel_in_mid_stream_keeps_the_text_and_runs_no_call(project):
    held = Reply("I will write it.", calls=[WRITE], ending="hold")
    async with chat(project, held, "Fine.", approve="all") as it:
        turn = asyncio.create_task(it.say("go"))
        await until(lambda: it.text == "I will write it.")
        it.session.cancel()
        held.release.set()
        assert await turn == "cancelled"
        assert await it.say("never mind") == "done"
    assert not it.seen(ToolStarted)
    assert not (project / "new.txt").exists()
    assert {"role": "assistant", "content": "I will write it."} in it.requests[1]["messages"]


async def test_cancel_during_a_call_gives_every_call_one_result(project):
    calls = [("run_command", {"command": "touch started; sleep 600"}), WRITE]
    async with chat(project, Reply(calls=calls), "Stopped.", approve="all") as it:
        turn = asyncio.create_task(it.say("go"))
        await until((project / "started").exists)
        it.session.cancel()
        assert await turn == "cancelled"
        await it.say("and now?")
    assert [event.id for event in it.seen(ToolFinished)] == [event.id for event in it.seen(ToolStarted)]
    assert ["cancelled" in result for result in it.requests[1].results] == [True, True]
    assert_calls_are_paired(it.requests[1]["messages"])
    assert not (project / "new.txt").exists()


async def test_a_steering_message_joins_the_running_turn(project):
    held = Reply("Working on it.", ending="hold")
    async with chat(project, held, "In French, then.") as it:
        assert not it.session.steer(Prompt("too early"))
        turn = asyncio.create_task(it.say("go"))
        await until(lambda: it.seen(Text))
        assert it.session.steer(Prompt("in French"))
        held.release.set()
        assert await turn == "done"
    assert it.requests[1]["messages"][-1] == {"role": "user", "content": "in French"}
    assert it.seen(TurnEnded) == [TurnEnded("done")]


async def test_a_steering_message_outlasts_a_cancel(project):
    async with chat(project, Reply("Working on it.", ending="hold"), "Understood.") as it:
        turn = asyncio.create_task(it.say("go"))
        await until(lambda: it.seen(Text))
        it.session.steer(Prompt("in French"))
        it.session.cancel()
        await turn
        await it.say("go on")
    assert it.requests[1]["messages"][-1]["content"].endswith("in French\n\ngo on")


async def test_a_call_that_keeps_failing_stops_the_loop(project):
    async with chat(project, otherwise=Reply(calls=[read("missing.txt")])) as it:
        assert await it.say("go") == "limit"
    assert len(it.requests) == 3
    assert "same read_files call failed 3 times" in it.notices


async def test_a_failing_check_may_be_repeated_between_edits(project):
    steps = [Reply(calls=[read("missing.txt"), ("write", {"path": f"{n}.txt", "content": "x"})]) for n in range(4)]
    async with chat(project, *steps, "Done.") as it:
        assert await it.say("go") == "done"


@pytest.mark.parametrize(("limit", "requests"), [({"max_steps": 2}, 2), ({"max_cost": 0.001}, 3)])
async def test_limits_stop_the_loop_and_are_named(project, limit, requests):
    async with chat(project, otherwise=Reply(calls=[("glob", {"pattern": "*"})]), **limit) as it:
        assert await it.say("go") == "limit"
    assert len(it.requests) == requests
    assert next(iter(limit)) in it.notices


async def test_plan_mode_cannot_write_in_any_mode(project):
    calls = [WRITE, ("run_command", {"command": "touch made"})]
    async with chat(project, Reply(calls=calls), "A plan.", "Going.", approve="all") as it:
        it.agent.configure(planning=True)
        await it.say("plan")
        it.agent.configure(planning=False)
        await it.say("go")
    assert [path.name for path in project.iterdir()] == [".git"]
    assert "Plan mode is on" in it.requests[0].text
    assert "Plan mode has ended" in it.requests[2]["messages"][-1]["content"]


async def test_a_mention_attaches_the_file_and_other_at_signs_stay_words(project):
    write_files(project, {"src/my notes.txt": "quince\n", "b.txt": "medlar\n"})
    async with chat(project, "Read.") as it:
        await it.say('see @"src/my notes.txt", @b.txt, @property and a@b.txt')
    content = it.requests[0]["messages"][-1]["content"]
    assert (content.count("<attached"), "quince" in content, "medlar" in content) == (2, True, True)


async def test_a_mentioned_secret_needs_approval(project):
    write_files(project, {".env": "COLOUR=ochre\n"})
    async with chat(project, "No.") as it:
        it.client.answers.append(Verdict("no"))
        await it.say("see @.env")
    assert "ochre" not in it.requests[0].text


async def test_attachments_are_masked_and_bounded(project):
    token = "ghp_" + "a1B2" * 9
    async with chat(project, "Seen.") as it:
        await it.say("why?", attachments=(Attachment("log", f"first {token}\n" + "x\n" * 500_000 + "last"),))
    content = it.requests[0]["messages"][-1]["content"]
    assert token not in content
    assert ("first" in content, "last" in content, len(content) < 140_000) == (True, True, True)
    assert "head and tail" in it.notices


async def test_a_prompt_too_long_for_the_model_is_refused_and_the_next_works(project):
    async with chat(project, "Short is fine.", context_tokens=30_000) as it:
        assert await it.say("x" * 100_000) == "error"
        assert await it.say("hello") == "done"
    assert "too long" in it.notices


async def test_with_no_model_the_turn_says_how_to_set_one(project):
    async with chat(project, model="") as it:
        assert await it.say("hello") == "error"
    assert "WTERM_MODEL" in it.notices


async def test_questions_and_suggestions_reach_the_user(project):
    calls = [("ask_user", {"question": "Which?", "choices": ["red", "blue"]}), ("suggest", {"prompt": "Now test it"})]
    async with chat(project, Reply(calls=calls), "Green it is.") as it:
        it.client.answers.append("green")
        await it.say("paint")
    assert it.client.questions[0].choices == ("red", "blue")
    assert "green" in it.requests[1].results[0]
    assert it.seen(Suggestion) == [Suggestion("Now test it")]
