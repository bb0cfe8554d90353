"""Each of Textual's private names that we use still does what we use it for."""

import ast
from pathlib import Path

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual._context import active_app
from textual.app import App
from textual.message import Message
from textual.strip import Strip
from textual.widgets import Button

import app.ui
from app.terminal.ghostty.encoder import Mouse
from app.ui.textual_adapter import (
    InputParser,
    MouseFilterScreen,
    ResilientApp,
    ResilientScreen,
    app_context,
    paints_over_widgets,
    with_escape_codes,
    wrap_offsets,
)
from tests.support.basics import until


def test_no_other_module_imports_a_private_part_of_textual():
    importers = {
        path.name
        for path in Path(app.ui.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("textual") and "._" in node.module
    }
    assert importers == {"textual_adapter.py"}


def test_the_context_makes_the_app_the_active_one():
    with app_context(window := App()):
        assert active_app.get() is window


def test_a_line_wraps_after_its_spaces():
    assert wrap_offsets("one two  three", 9) == [9]


def test_keys_and_mouse_reports_become_events():
    parser = InputParser()
    keys = [key.key for token in (b"a", b"\x1b", b"\x1b[A", b"\x1bx", b"\r") for key in parser.keys(token)]
    assert keys == ["a", "escape", "up", "alt+x", "enter"]
    click = parser.mouse(Mouse(code=0, column=4, row=2, released=False))
    assert (type(click), click.x, click.y) == (events.MouseDown, 4, 2)


async def test_a_notification_and_a_batch_count_as_painting_over():
    async with (window := App()).run_test(notifications=True):
        await until(lambda: not paints_over_widgets(window))
        with window.batch_update():
            assert paints_over_widgets(window)
        window.notify("hello")
        await until(lambda: paints_over_widgets(window))


async def test_the_app_and_its_screen_go_on_after_a_handler_fails():
    class Boom(Message, bubble=False):
        pass

    class FailingScreen(ResilientScreen):
        def on_boom(self):
            raise KeyError

    class FailingApp(ResilientApp):
        def get_default_screen(self):
            return FailingScreen()

        def on_boom(self):
            raise IndexError

        def widget_failed(self, error):
            failures.append(type(error))

    failures = []
    Boom.handler_name = "on_boom"
    async with (window := FailingApp()).run_test():
        for node in (window, window.screen) * 2:
            node.post_message(Boom())
        await until(lambda: len(failures) == 4)
    assert failures.count(KeyError) == failures.count(IndexError) == 2


async def test_a_screen_can_keep_the_mouse_from_its_widgets():
    class Guarded(MouseFilterScreen):
        allowed, presses = False, 0

        def compose(self):
            yield Button("press")

        def takes_mouse(self):
            return self.allowed

        def on_button_pressed(self):
            self.presses += 1

    async with (window := App()).run_test() as pilot:
        await window.push_screen(screen := Guarded())
        await pilot.click(Button)
        await pilot.pause()
        assert screen.presses == 0
        screen.allowed = True
        await pilot.click(Button)
        await until(lambda: screen.presses == 1)


def test_escape_codes_that_rich_has_no_name_for_are_written_as_they_are():
    curly = Strip([Segment("x", with_escape_codes(Style(underline=True), "4:3"))])
    assert "\x1b[4:3mx" in curly.render(Console(force_terminal=True))
