"""Typing a prompt."""

import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from agent.policy.secrets import prompt_history
from agent.policy.secrets.prompt_history import history_file
from app.ui.conversation.editor import LONGEST_PASTE, Editor
from app.ui.panel.completion import best_matches, project_files
from app.ui.panel.prompt import wrapped
from tests.support.basics import until, write_files
from tests.support.panels import window

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.mark.parametrize(
    ("text", "keys", "left"),
    [
        ("one two", ["ctrl+w"], "one "),
        ("one two", ["ctrl+u", "ctrl+z"], "one two"),
        ("one two", ["ctrl+left", "ctrl+k", "home", "alt+y"], "twoone "),
        ("a👨‍👩‍👧", ["backspace"], "a"),
        ("cafe\u0301s", ["left", "left", "delete"], "cafs"),
        ("a\nb", ["home", "backspace"], "ab"),
        ("", ["backspace", "delete", "left", "ctrl+w", "alt+d", "ctrl+k", "ctrl+u"], ""),
    ],
)
def test_editing_keys(text, keys, left):
    editor = Editor()
    editor.insert(text)
    assert all(editor.edit(key) for key in keys)
    assert editor.text == left


@given(st.text("ab 한\n\t", max_size=60), st.integers(4, 20))
def test_wrapping_loses_nothing_and_fits(text, width):
    rows = wrapped(text, width)
    assert "".join(row.text for row in rows) == text.replace("\n", "").replace("\t", " ")
    assert all(cell_len(row.text.rstrip()) <= width for row in rows)


def test_a_file_whose_name_matches_comes_before_one_whose_folder_does():
    assert best_matches("main", ["main/a.py", "src/domain.py", "src/deep/Main.py"])[0] == "src/deep/Main.py"
    assert best_matches("sdm", ["main/a.py", "src/deep/Main.py"]) == ["src/deep/Main.py"]


def test_gits_own_files_are_not_offered(project):
    write_files(project, {".github/ci.yml": "", "a.py": ""})
    assert sorted(project_files(project)) == [".github/ci.yml", "a.py"]


async def test_hangul_types_and_the_real_cursor_follows_it(app):
    app.press(*"한글 입력", "left", "backspace")
    await app.shows("❯ 한글 력")
    x, y = app.agent_panel.prompt.content_region.offset
    assert app.cursor_position == (x + cell_len("❯ 한글 "), y)


async def test_three_ways_to_a_new_line(app):
    app.press("a", "shift+enter", "b", "ctrl+j", "c", "\\", "enter", "d", "up", "!")
    await app.send("")
    assert app.link.prompts[0].text == "a\nb\nc!\nd"


async def test_history_outlasts_the_window_and_suggests(project):
    async with window(project) as app:
        await app.send("run the tests")
    assert stat.S_IMODE(history_file().stat().st_mode) == 0o600
    async with window(project) as app:
        await until(app.agent_panel.prompt.editor.history.get_strings)
        app.press(*"draft", "up")
        await app.shows("❯ run the tests")
        app.press("down")
        await app.shows("❯ draft")
        app.press("ctrl+c", *"run", "right")
        await app.send("")
        assert app.link.prompts[0].text == "run the tests"


async def test_mentions_complete_unignored_files(app, project):
    write_files(project, {"src/my parser.py": "", "build/parser.o": "", ".gitignore": "build\n"})
    app.press(*"read @pars")
    await app.shows("my parser.py")
    assert "parser.o" not in app.text
    app.press("enter")
    await app.send("now")
    assert app.link.prompts[0].text == 'read @"src/my parser.py" now'


async def test_the_agents_commands_complete_and_go_to_it(app):
    app.press(*"/und")
    await app.shows("Revert the last turn")
    await app.send("")
    assert app.link.prompts[0].text == "/undo"


async def test_a_long_paste_is_a_label_and_is_sent_whole(app):
    app.paste("line\r\n" * 100)
    await app.shows("[paste 1: 100 lines]")
    await app.send("why?")
    assert app.link.prompts[0].text == "line\n" * 100 + "why?"


async def test_a_paste_past_the_limit_is_refused(app):
    app.paste("x" * (LONGEST_PASTE + 1))
    await app.shows("That paste is over")
    assert not app.agent_panel.prompt.text


async def test_a_dropped_image_and_a_block_go_with_the_next_prompt(app, project):
    write_files(project, {"a shot.png": PNG})
    app.controller.attach("make (failed)", "error: no rule")
    app.paste(str(project / "a shot.png").replace(" ", "\\ "))
    await app.shows("+ make (failed)", "+ a shot.png")
    await app.send("look")
    (prompt,) = app.link.prompts
    assert [image.data for image in prompt.images] == [PNG]
    assert [attachment.text for attachment in prompt.attachments] == ["error: no rule"]


async def test_backspace_in_an_empty_prompt_drops_an_attachment(app):
    app.controller.attach("output", "text")
    await app.shows("+ output")
    app.press("backspace")
    await app.hides("+ output")


def test_the_history_file_drops_what_is_too_old_to_recall(monkeypatch):
    monkeypatch.setattr(prompt_history, "MAX_RECALLED", 2)
    editor = Editor()
    editor.on_new_prompt = prompt_history.add
    for number in range(5):
        editor.insert(f"prompt {number}\n# heading")
        editor.take()
    assert prompt_history.read_history() == ["prompt 3\n# heading", "prompt 4\n# heading"]
    assert "prompt 2" not in history_file().read_text()


async def test_a_menu_says_how_long_it_is(app):
    app.press("/", "down")
    await app.shows(f"2 of {len(app.agent_panel.prompt.completer.commands())}")


async def test_plan_mode_names_the_way_out(app):
    app.press(*"/plan", "enter")
    await app.shows("nothing is written", "/plan ends it")


async def test_a_mistyped_command_reaches_the_model_only_if_sent_again(app):
    app.press(*"/udno", "enter")
    await app.shows("/undo?", "❯ /udno")
    assert not app.link.prompts
    await app.send("")
    assert app.link.prompts[0].text == "/udno"


@pytest.mark.parametrize("text", ["/api is slow", "/etc/hosts", "/UNDO skip"])
async def test_paths_and_the_agents_commands_are_sent_at_once(app, text):
    await app.send(text)


def test_a_huge_prompt_that_comes_back_stands_as_a_label_and_is_sent_whole():
    editor, text = Editor(), "a line\n" * 50_000
    editor.replace(text)
    assert editor.text == "[paste 1: 50,000 lines]"
    assert editor.take() == text
