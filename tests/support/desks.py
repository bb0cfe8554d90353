"""The agent panel beside a text field that stands for the shell, with an agent whose part the test plays."""

import asyncio
import os
from contextlib import asynccontextmanager
from unittest.mock import patch

from msgspec.structs import replace
from textual.app import App
from textual.events import Key, Paste
from textual.keys import _character_to_key
from textual.widgets import Input

from agent.protocol import events
from agent.protocol.link import AgentGone
from agent.protocol.terminals import PaneView, Shell
from app.settings import load_settings
from app.ui.panel.panel import AgentPanel
from tests.support.basics import until


class ScriptedLink:
    """A turn lasts until the test calls `end`."""

    def __init__(self, argv, client, emit, env, is_ours):
        self.argv, self.client, self.emit, self.env, self.is_ours = argv, client, emit, env, is_ours
        self.prompts, self.steered, self.opened, self.completions = [], [], [], []
        self.state = self.turn = None
        self.closed = asyncio.Event()

    async def open(self, root, conversation=None):
        self.opened.append(conversation)
        commands = (events.CommandInfo("undo", "Revert the last turn"),)
        self.state = events.State(conversation or f"new{len(self.opened)}", str(root), commands=commands)
        self.emit(self.state)

    async def configure(self, **options):
        self.state = replace(self.state, **{name: value for name, value in options.items() if value is not None})
        self.emit(self.state)

    async def prompt(self, prompt):
        self.turn = asyncio.get_running_loop().create_future()
        self.prompts.append(prompt)
        self.emit(events.UserMessage(prompt.text, prompt.labels))
        reason = await self.turn
        self.emit(events.TurnEnded(reason))
        return reason

    async def steer(self, prompt):
        if prompt.text.startswith("/"):
            return False
        self.steered.append(prompt)
        self.emit(events.UserMessage(prompt.text))
        return True

    async def cancel(self):
        self.end("cancelled")

    async def complete(self, instructions, text):
        return self.completions.pop(0)

    async def wait_closed(self):
        await self.closed.wait()

    def end(self, reason="done"):
        if not self.turn.done():
            self.turn.set_result(reason)

    def die(self):
        self.closed.set()
        if self.turn and not self.turn.done():
            self.turn.set_exception(AgentGone("The agent stopped."))


class Window(App):
    CSS = "Screen { layout: horizontal; } #shell { width: 1fr; } AgentPanel { width: 40; }"

    def __init__(self, root, settings):
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.desk = StandInDesk(self, root, settings)
        self.agent_panel = AgentPanel(self.desk)
        self.shell = Input(id="shell")
        self.links = []

    def compose(self):
        yield self.shell
        yield self.agent_panel

    @property
    def link(self):
        return self.links[-1]

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    async def shows(self, *texts):
        try:
            await until(lambda: all(text in self.text for text in texts), 20)
        except TimeoutError:
            raise AssertionError(f"{texts} never showed on\n{self.text}") from None

    async def hides(self, text):
        await until(lambda: text not in self.text, 20)

    def press(self, *keys):
        for key in keys:
            self.post_message(Key(_character_to_key(key), key) if len(key) == 1 else Key(key, None))

    def paste(self, text):
        self.post_message(Paste(text))

    async def send(self, text):
        """Type a prompt, and wait for the agent to have it."""
        before = len(self.link.prompts)
        self.press(*text, "enter")
        await until(lambda: len(self.link.prompts) > before, 20)


class StandInDesk:
    def __init__(self, app, root, settings):
        self.app, self.root, self.settings = app, root, settings
        self.env = dict(os.environ)
        self.copied, self.alerts, self.typed, self.panes = [], [], [], []
        self.status, self.watched, self.menu_open = "", True, False
        self.pane_closed = asyncio.Event()
        self.copy, self.alert, self.type_in_pane = self.copied.append, self.alerts.append, self.typed.append

    def shell(self):
        return Shell(str(self.root), self.env)

    def read_pane(self, blocks):
        return PaneView(str(self.root), self.app.shell.value)

    def focus_terminal(self):
        self.app.shell.focus()

    def show_agent_status(self, text):
        self.status = text

    async def show_program(self, program, title):
        self.panes.append((program, title))
        await self.pane_closed.wait()

    async def panel(self, show=True):
        return self.app.agent_panel


@asynccontextmanager
async def window(root, size=(80, 24), **settings):
    app = Window(root, load_settings(root, **{"model": "openai/gpt-4o"} | settings))

    @asynccontextmanager
    async def connect(argv, client, on_event, env, lends):
        app.links.append(ScriptedLink(argv, client, on_event, env, is_ours=argv[-1] == "acp"))
        yield app.link

    with patch("agent.acp.client.connect", connect):
        async with app.run_test(size=size, notifications=True) as app.pilot:
            app.agent_panel.focus_prompt()
            await app.agent_panel.session.keeper.link()
            await app.shows("? keys")
            yield app
