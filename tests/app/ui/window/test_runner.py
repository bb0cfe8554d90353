"""Input is held back for exactly as long as an action or a dialog needs."""

import asyncio

import pytest
from textual.app import App
from textual.events import Key

from app.ui.dialogs.confirm import AskLine
from app.ui.window import runner
from tests.support.basics import until


class Window(App):
    def __init__(self):
        super().__init__()
        self.errors, self.screens_at_release = [], []
        self.runner = runner.ActionRunner(self, lambda: None, lambda: None, self.errors.append)
        self.runner.on_release = lambda: self.screens_at_release.append(len(self.screen_stack))

    def on_screen_opened(self):
        self.runner.screen_opened()


@pytest.fixture(autouse=True)
def no_time_limits(monkeypatch):
    monkeypatch.setattr(runner, "_ACTION_SECONDS", 600)
    monkeypatch.setattr(runner, "_DIALOG_SECONDS", 600)


@pytest.mark.parametrize(("key", "screens"), [("enter", 1), ("escape", 1), ("left", 2)])
async def test_input_goes_on_once_a_dialog_is_up_and_once_it_has_dealt_with_a_key(key, screens):
    async with (app := Window()).run_test():
        app.runner.perform(lambda: AskLine("Name").ask(app))
        await until(lambda: app.screens_at_release)
        app.post_message(Key(key, None))
        app.runner.hold_for_answer(app.screen)
        await until(lambda: len(app.screens_at_release) == 2)
        assert (app.screens_at_release, app.runner.holds) == ([2, screens], 0)


async def test_an_action_that_fails_is_reported_and_lets_input_go_on():
    async def failing():
        await asyncio.sleep(0)
        raise KeyError

    async with (app := Window()).run_test():
        app.runner.perform(failing)
        assert app.runner.holds == 1
        await until(lambda: app.screens_at_release)
        assert [type(error) for error in app.errors] == [KeyError]
