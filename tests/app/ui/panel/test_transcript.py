"""Events on screen."""

import asyncio

from agent.protocol import events
from agent.protocol.client import Question
from agent.protocol.events import ChildEvent, Text, ToolFinished, ToolStarted, TurnEnded, UserMessage
from app.ui.conversation.cards import Card
from app.ui.conversation.items import Item, Note
from app.ui.conversation.transcript import Transcript
from app.ui.dialogs.confirm import Confirm
from tests.support.basics import until

DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old line\n+new line\n"


def texts_after(*happened):
    transcript = Transcript()
    for event in happened:
        transcript.apply(event)
    return [item.text for item in transcript.items]


def test_a_retry_voids_only_the_response_that_failed():
    before = [UserMessage("q"), Text("kept"), ToolStarted("1", "grep", "grep", "search", {})]
    failed = [events.Thinking("hm"), Text("half"), events.Retrying("429", 1, 1)]
    assert texts_after(*before, *failed, Text("whole")) == ["q", "kept", "grep", "whole"]


def test_steering_does_not_split_the_answer_under_way():
    happened = [UserMessage("q"), Text("```\na"), UserMessage("also"), Text("\n```"), events.Usage(), Text("next")]
    assert texts_after(*happened) == ["q", "```\na\n```", "also", "next"]


def test_a_call_left_open_ends_with_its_turn():
    happened = [UserMessage("q"), ToolStarted("1", "grep", "grep", "search", {}), TurnEnded("cancelled")]
    assert texts_after(*happened) == ["q", "Interrupted.", "Stopped."]


async def test_text_shows_as_it_streams_with_tokens_and_cost(app):
    await app.send("hello")
    app.link.emit(Text("It is **ha"))
    await app.shows("▌ hello", "It is", "Working")
    app.link.emit(Text("lf** done."))
    app.link.emit(events.Usage(12_000, 400, 0.25, 12_800, 128_000))
    await app.shows("It is half done.", "gpt-4o", "10% ctx · $0.25")
    app.link.end()
    await app.shows("12k tok · 10% ctx · $0.25")


async def test_thinking_is_folded_until_asked_for(app):
    await app.send("hello")
    app.link.emit(events.Thinking("First a long look at everything there is, and then the conclusion"))
    await app.shows("▸ Thinking")
    assert "conclusion" not in app.text
    app.press("ctrl+o")
    await app.shows("enter unfold")
    app.press("enter")
    await app.shows("conclusion")


async def test_cards_show_a_diff_or_why_they_failed(app):
    app.link.emit(ToolStarted("1", "edit", "Edit a.py", "edit", {}))
    app.link.emit(ToolStarted("2", "grep", "Search for x", "search", {}))
    await app.shows("● Edit a.py", "● Search for x")
    app.link.emit(ToolFinished("1", True, "Done\nNew diagnostics:\na.py:1: undefined name", DIFF))
    app.link.emit(ToolFinished("2", False, "Bad pattern"))
    await app.shows("✓ Edit a.py +1 −1", "1 − old line", "1 + new line", "! a.py:1: undefined name")
    await app.shows("✗ Search for x", "Bad pattern")


async def test_a_debuggers_card_shows_where_it_stopped(app):
    app.link.emit(ToolStarted("1", "debug", "Debug a.py", "execute", {}))
    app.link.emit(ToolFinished("1", True, "Stopped at a.py:3\n" + "frame\n" * 20))
    await app.shows("│ Stopped at a.py:3")


async def test_a_click_unfolds_a_card(app):
    app.link.emit(ToolStarted("1", "grep", "Search", "search", {"pattern": "needle"}))
    app.link.emit(ToolFinished("1", True, "a.py:1: found"))
    await app.shows("✓ Search")
    await app.pilot.click(app.agent_panel.view, offset=(5, 0))
    await app.shows("pattern: needle", "a.py:1: found")


async def test_the_back_off_is_shown_until_text_comes(app):
    await app.send("hello")
    app.link.emit(events.Retrying("Rate limited", 2, 600))
    await app.shows("Retry 2 in", "Rate limited")
    app.link.emit(Text("Here."))
    await app.hides("Retry")


async def test_only_what_is_in_view_is_drawn_of_a_thousand_turns(app, monkeypatch):
    drawn, rows = set(), Item.rows
    monkeypatch.setattr(Item, "rows", lambda item, width: drawn.add(item) or rows(item, width))
    widgets = len(app.query("*"))
    for turn in range(1000):
        for event in UserMessage(f"question {turn}"), Text(f"answer {turn}"), TurnEnded("done"):
            app.link.emit(event)
    await app.shows("answer 999")
    app.press("ctrl+o")
    await app.shows("esc back")
    app.press("home")
    await app.shows("question 0")
    assert len(drawn) < 60
    assert len(app.query("*")) == widgets


async def test_a_reader_who_scrolled_back_is_not_pulled_down(app):
    app.link.emit(Text("".join(f"line {number}\n\n" for number in range(40))))
    await app.shows("line 39")
    app.press("pageup")
    await app.shows("↓ more", "line 25")
    app.link.emit(Text("the end"))
    app.link.emit(events.Suggestion("go on"))
    await app.shows("go on", "line 25")
    app.press("pagedown", "pagedown")
    await app.shows("the end")


async def test_a_key_copies_the_code_block_or_offers_several(app):
    app.link.emit(Text("Run:\n```sh\nmake test\n```\n"))
    app.press("ctrl+y")
    await until(lambda: app.copied == ["make test"])
    app.link.emit(Text("Then:\n```sh\nmake lint\n```\n"))
    app.press("ctrl+y")
    await app.shows("Copy which?", "sh 1 line")
    app.press(*"lint", "enter")
    await until(lambda: app.copied == ["make test", "make lint"])


async def test_a_drag_copies_what_it_covers(app):
    app.link.emit(Text("alpha beta gamma"))
    await app.shows("alpha")
    view = app.agent_panel.view
    await app.pilot.mouse_down(view, offset=(7, 0))
    await app.pilot.hover(view, offset=(10, 0))
    await app.pilot.mouse_up(view, offset=(10, 0))
    await until(lambda: app.copied == ["beta"])


async def test_a_plan_shows_its_progress_and_next_step(app):
    steps = events.PlanStep("Read", True), events.PlanStep("Write it", False), events.PlanStep("Test", False)
    app.link.emit(events.Plan("Refactor", steps))
    await app.shows("Refactor", "1/3", "○ Write it")


async def test_children_show_as_a_tree_and_each_has_a_transcript(app):
    app.link.emit(ChildEvent("scout", UserMessage("look around")))
    app.link.emit(ChildEvent("scout", ChildEvent("digger", UserMessage("dig here"))))
    await app.shows("2 child agents", " ● scout", "   ● digger")
    assert "dig here" not in app.text
    app.press(*"/children", "enter")
    await app.shows("Child agents")
    app.press(*"digger", "enter")
    await app.shows("Child agent scout/digger", "dig here")
    app.link.emit(ChildEvent("scout", ChildEvent("digger", Text("struck gold"))))
    await app.shows("struck gold")
    asking = asyncio.create_task(app.link.client.ask(Question("Dig on?")))
    await app.shows("The agent needs you")
    asking.cancel()


async def test_undo_is_hinted_after_a_turn_that_wrote(app):
    await app.send("change it")
    await app.link.configure(mode="edits")
    app.link.emit(ToolStarted("call", "edit", "Edit a.py", "edit", {}))
    app.link.emit(ToolFinished("call", True, "", DIFF))
    app.link.end()
    await app.shows("/undo reverts")
    await app.send("thanks")
    app.link.end()
    await app.shows("ctrl+y copy")
    assert "/undo" not in app.text


def folded(name, kind, result):
    card = Card(ToolStarted("1", name, "Title a.py", kind, {}))
    card.finish(result)
    return [row.plain.strip() for row in card.rows(40)[1:]]


def test_a_folded_diff_spends_its_rows_on_what_changed():
    context = "         unchanged\n" * 20
    diff = f"--- a/a.py\n+++ b/a.py\n@@ -1,21 +1,21 @@\n{context}-        old\n+            new\n"
    assert folded("edit", "edit", ToolFinished("1", True, "", diff)) == ["21 − old", "21 +     new"]


def test_a_card_says_what_was_skipped_in_the_review():
    output = "Updated a.py (+1 -1).\nThe user rejected the change to b.py; it was not made."
    assert folded("edit", "edit", ToolFinished("1", True, output, DIFF))[-1] == "You skipped b.py."


def test_a_resumed_command_that_failed_shows_the_end_of_its_output():
    result = ToolFinished("1", False, "collecting\n" * 30 + "1 failed\n[exit status 1]")
    assert folded("run_command", "execute", result)[-2:] == ["│ 1 failed", "│ [exit status 1]"]


def test_a_childs_card_begins_its_report():
    result = ToolFinished("1", True, "scout finished. Its last message:\nNine callers.")
    assert folded("start_agent", "think", result) == ["│ Nine callers."]


def test_a_rejection_is_put_to_the_user_in_the_second_person():
    assert folded("run_command", "execute", ToolFinished("1", False, "The user said no: later")) == [
        "You said no: later"
    ]


def test_a_listed_entry_that_wraps_is_indented():
    rows = Note(events.Notice("one\nthe second entry\nthree")).rows(16)
    assert [row.plain.rstrip() for row in rows] == ["· one", "  the second", "    entry", "  three"]


def test_a_suggestion_gets_no_card():
    assert texts_after(ToolStarted("1", "suggest", "Suggest", "think", {}), ToolFinished("1", True, "")) == []


async def test_a_dialog_in_the_middle_of_a_drag_does_not_freeze_the_transcript(app):
    await app.pilot.mouse_down(app.agent_panel.view, offset=(7, 0))
    await app.push_screen(Confirm("Sure?", "text", unasked=False))
    app.press("y")
    app.link.emit(Text("still moving"))
    await app.shows("still moving")


async def test_a_retry_that_voids_what_is_being_read_leaves_no_blank_page(app):
    await app.send("hello")
    app.link.emit(Text("".join(f"line {number}\n\n" for number in range(40))))
    await app.shows("line 39")
    app.press("pageup")
    await app.shows("↓ more")
    app.link.emit(events.Retrying("Cut short", 1, 600))
    await app.shows("Cut short", "▌ hello")
