"""The panel's ways to the editor, the shell, and the conversation's options."""

import pytest

from agent.model.recent import note_models
from agent.protocol import events
from agent.protocol.terminals import Block
from app.ui.conversation.markdown import PLACE
from tests.support.basics import until, write_files


async def answered(app, text):
    await app.send("ask")
    app.link.emit(events.Text(text))
    app.link.end()
    await until(lambda: not app.session.busy)


async def click(app, text):
    await app.shows(text)
    y, row = next((y, row) for y, row in enumerate(app.text.split("\n")) if text in row)
    await app.pilot.click(offset=(row.index(text), y))


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("see (src/a.py:12), b.go:3:7 and Makefile:2.", ["src/a.py:12", "b.go:3", "Makefile:2"]),
        ("at 10:30, http://localhost:3000, https://a.example:8080/x.js:1, 127.0.0.1:80", []),
    ],
)
def test_what_counts_as_a_place(text, places):
    assert PLACE.findall(text) == places


async def test_a_place_in_an_answer_opens_by_click_or_by_key(app, project):
    write_files(project, {"src/a.py": ""})
    await answered(app, "It is in `src/a.py:12`.")
    await click(app, "a.py:12")
    await until(lambda: app.edit_file.await_count)
    app.press("ctrl+o")
    await app.shows("o open")
    app.press("o")
    await until(lambda: app.edit_file.await_count == 2)
    assert [call.args for call in app.edit_file.await_args_list] == [(project / "src/a.py", 12)] * 2
    app.controller.submit("/open gone.py:1")
    await app.shows("There is no file gone.py")


async def test_a_code_block_goes_to_the_shells_line_unless_it_hides_something(app):
    await answered(app, "```console\n$ make test\nok\n```")
    await click(app, "to shell")
    await until(lambda: app.pane.placed == ["make test"])
    await answered(app, "```sh\nls\u202e x\n```")
    app.controller.submit("/place")
    await app.shows("hidden characters")
    assert app.pane.placed == ["make test"]


async def test_a_command_after_a_bang_runs_in_the_shell_and_goes_with_the_next_prompt(app):
    async def run(command):
        return Block(command, "/p", "three files", 1)

    app.pane.run = run
    app.press(*"! ls -l", "enter")
    await app.shows("three files", "+ $ ls -l")
    await app.send("why?")
    [prompt] = app.link.prompts
    assert prompt.attachments[0].text == "$ ls -l\n(in /p; it exited with status 1)\nthree files"


async def test_the_prompt_is_written_in_the_editor_however_that_saves_it(app):
    app.edit_file.side_effect = lambda path, _: path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b"\r\nmore\r\n")
    app.press(*"so far", "alt+e")
    await until(lambda: app.controller.editor.text == "so far\nmore")


async def test_the_effort_is_shown_and_stays_for_a_new_conversation(app):
    app.controller.submit("/effort HIGH")
    await app.shows("gpt-4o · high")
    app.controller.submit("/new")
    await until(lambda: len(app.link.opened) == 2 and app.link.state.reasoning == "high")
    app.controller.submit("/effort default")
    await until(lambda: app.link.state.reasoning == "")


async def test_enter_approves_a_finished_plan_and_goes(app):
    await answered(app, "An earlier answer.")
    await app.session.configure(planning=True)
    assert not app.session.has_plan
    await answered(app, "First this, then that.")
    await app.shows("approve and go")
    app.press("enter")
    await until(lambda: "approve the plan" in app.link.prompts[-1].text)
    assert not app.link.state.planning


async def test_the_model_that_was_used_before_comes_first(app):
    note_models("openai/gpt-4o", "anthropic/claude-sonnet-4-5")
    app.controller.submit("/model")
    await app.shows("used lately")
    app.press("enter")
    await until(lambda: app.link.state.model == "anthropic/claude-sonnet-4-5")
