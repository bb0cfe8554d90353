"""Approvals and questions, from the agent's call to the user's answer."""

import asyncio
from unittest.mock import patch

import pytest

from agent.protocol.client import Approval, Question, Verdict
from agent.protocol.events import OpenView
from app.ui.conversation import requests
from tests.support.basics import until
from tests.support.panels import window

RUN = Approval("Run this command?", "make test", "make runs anything", "/srv/app", "To check the fix", ("Makefile",))


async def asked(app, approval=RUN, hint="y allow"):
    verdict = asyncio.create_task(app.link.client.approve(approval))
    await app.shows(hint)
    return verdict


async def test_an_approval_shows_everything_and_y_accepts(app):
    verdict = await asked(
        app, Approval(RUN.title, RUN.subject, RUN.reason, RUN.cwd, RUN.rationale, RUN.citations, asker="scout")
    )
    await app.shows("scout asks", "make test", "make runs anything", "/srv/app", "To check the fix", "Makefile")
    app.press("y")
    assert await verdict == Verdict("yes")


async def test_n_rejects_and_the_turn_goes_on(app):
    await app.send("go")
    verdict = await asked(app)
    app.press("n")
    assert await verdict == Verdict("no")
    assert not app.link.turn.done()


async def test_escape_rejects_and_stops_the_turn(app):
    await app.send("go")
    verdict = await asked(app)
    app.press("escape")
    assert await verdict == Verdict("no")
    assert app.link.turn.result() == "cancelled"


async def test_a_comment_typed_in_one_burst_answers_nothing_by_its_letters(app):
    verdict = await asked(app, Approval("Run?", "make", always="make"))
    app.press(*"cany other way can do", "enter")
    assert await verdict == Verdict("no", "any other way can do")


async def test_always_works_only_where_it_is_offered(app):
    verdict = await asked(app)
    app.press("a", "n")
    assert await verdict == Verdict("no")
    verdict = await asked(app, Approval("Run?", "make test", always="make test"), "a always allow")
    app.press("a")
    assert await verdict == Verdict("always")


async def test_hidden_characters_in_a_command_are_spelled_out(app):
    verdict = await asked(app, Approval("Run?", "ls\r\x1b[K \u202egpj\u00a0\u2060[b]x"))
    await app.shows(r"ls\x0d\x1b[K \u202egpj\xa0\u2060[b]x")
    verdict.cancel()


async def test_a_command_that_does_not_fit_is_read_to_its_end_first(app):
    verdict = await asked(app, Approval("Run?", "ls" + "\n" * 25 + "rm -rf build"), "y read on")
    assert "rm -rf" not in app.text
    app.press("y")
    await app.shows("rm -rf build", "y allow")
    assert not verdict.done()
    app.press("y")
    assert await verdict == Verdict("yes")


async def test_a_request_waits_in_view_while_the_user_is_in_the_shell(app):
    app.shell.focus()
    await until(lambda: app.shell.has_focus)
    verdict = asyncio.create_task(app.link.client.approve(RUN))
    await app.shows("Run this command?", "ctrl+g to answer")
    app.press(*"yes")
    await until(lambda: app.shell.value == "yes")
    assert len(app.screen_stack) == 1
    await until(lambda: "needs you" in app.status and app.alerts)
    app.focus_prompt()
    await app.shows("y allow")
    app.press("y")
    assert await verdict == Verdict("yes")


async def test_a_request_waits_while_the_user_types_a_prompt(app, monkeypatch):
    monkeypatch.setattr(requests, "PAUSE_SECONDS", 60)
    app.press("a")
    await app.shows("❯ a")
    verdict = asyncio.create_task(app.link.client.approve(RUN))
    await app.shows("Waiting for you")
    app.press(*"ny")
    await app.shows("❯ any")
    assert len(app.screen_stack) == 1
    verdict.cancel()


async def test_a_request_that_was_postponed_is_back_once_the_menu_has_closed(app):
    verdict = await asked(app)
    app.controller.requests.pause(True)
    assert app.screen.postpone()
    await app.shows("Waiting for you")
    app.controller.requests.pause(False)
    await app.shows("y allow")
    app.press("y")
    assert await verdict == Verdict("yes")


async def test_a_view_that_the_agent_opens_also_waits_for_the_user(app):
    app.shell.focus()
    await until(lambda: app.shell.has_focus)
    app.link.emit(OpenView("documents"))
    await app.shows("Open the documents view", "ctrl+g to answer")
    with patch("app.ui.views.Views.documents") as open_view:
        app.focus_prompt()
        await until(lambda: open_view.await_count)


async def test_requests_come_one_at_a_time_and_a_withdrawn_one_closes(app):
    first = await asked(app)
    second = asyncio.create_task(app.link.client.approve(Approval("Fetch?", "example.invalid")))
    await until(lambda: len(app.controller.requests.waiting) == 2)
    assert len(app.screen_stack) == 2
    first.cancel()
    await app.shows("example.invalid", "y allow")
    app.press("y")
    assert await second == Verdict("yes")
    await until(lambda: len(app.screen_stack) == 1)


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        (["enter"], "red"),
        (["down", "enter"], "green"),
        (["3", "enter"], "2"),
        (["2", "enter"], "2"),
        ([*"none of them", "enter"], "none of them"),
        (["escape"], None),
    ],
)
async def test_a_question_takes_a_choice_or_words(app, keys, answer):
    asking = asyncio.create_task(app.link.client.ask(Question("Which?", ("red", "green", "2"))))
    await app.shows("Which?", "enter answer")
    for key in keys:
        app.press(key)
        if key == "down":
            await app.pilot.pause()
    assert await asking == answer


async def test_in_a_wide_window_a_request_leaves_the_conversation_in_view(project):
    async with window(project, size=(130, 24)) as app:
        verdict = await asked(app)
        assert app.screen.frame.region.right <= app.agent_panel.region.x
        verdict.cancel()
