"""The agent panel: a transcript, a prompt, and the agent behind them."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from agent.acp import client
from agent.core.conversations.database import take_damage_report
from agent.policy.secrets import prompt_history
from agent.protocol.events import Event, OpenView, ToolFinished, ToolStarted, TurnEnded
from agent.protocol.link import AgentGone, AgentLink
from agent.protocol.prompts import Attachment, Prompt
from agent.protocol.terminals import Launch
from app.terminal.maskers import Maskers
from app.terminal.program import Program
from app.ui.desk import Desk
from app.ui.dialogs.confirm import may_end
from app.ui.panel import commands, images, keys
from app.ui.panel.attention import Attention
from app.ui.panel.cards import Card
from app.ui.panel.completion import PromptCompleter
from app.ui.panel.draft import Draft
from app.ui.panel.frame import paint
from app.ui.panel.host import PanelClient
from app.ui.panel.lines import Lines
from app.ui.panel.prompt import PromptBox
from app.ui.panel.session import AgentSession
from app.ui.panel.terminals import PanelTerminals
from app.ui.panel.throttle import Repaints
from app.ui.panel.transcript_view import TranscriptView
from common.errors import WtermError

_VIEWS = ("review", "documents", "search", "structural")
_ENDINGS = {"done": "The agent has finished.", "limit": "The agent reached a limit.", "error": "The agent failed."}


class AgentPanel(Widget):
    DEFAULT_CSS = "AgentPanel { layout: vertical; height: 100%; overflow: hidden; background: $background; }"

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.session = AgentSession(self, desk.settings, desk.root)
        self.attention = Attention(lambda: self.user_is_here and not desk.menu_open, self.changed, self._call_user)
        self.terminals = PanelTerminals(desk, self.attention, self._show_command)
        self.draft = Draft()
        self._keys_given: dict[str, str] = {}  # the provider keys that the agent got from the user's shell
        self.choosing_model = asyncio.Lock()
        self.view = TranscriptView(self.session.transcript)
        self.prompt = PromptBox(PromptCompleter(lambda: commands.described(self)))
        self.prompt.editor.on_new_prompt = self._save_prompt
        self._maskers, self._disk = Maskers(), ThreadPoolExecutor(1, "prompts")
        self.header, self.above_prompt, self.below_prompt = Lines(), Lines(), Lines()
        self._repaints = Repaints(lambda: paint(self), lambda: self.user_is_here)
        self._tasks: set[asyncio.Task[None]] = set()
        self.pane_root = desk.root
        self._following = asyncio.Lock()
        self._doubted = self.doubted_model = ""

    def compose(self) -> ComposeResult:
        yield from (self.header, self.view, self.above_prompt, self.prompt, self.below_prompt)

    def on_mount(self) -> None:
        self.app.screen_change_signal.subscribe(self, lambda _: self._focus_moved())
        self.session.keeper.start()
        if self.session.needs_model:
            self.spawn(commands.options.load_model_picker())

    async def on_unmount(self) -> None:
        await self.stop_agent()
        await asyncio.to_thread(self._disk.shutdown)

    def _save_prompt(self, text: str) -> None:
        shell = self.desk.shell()
        self._disk.submit(lambda: prompt_history.add(self._maskers.mask_for(shell.cwd, [shell.env])(text, text)))

    # What the window uses.

    @property
    def running(self) -> list[str]:
        turn = ["the agent's turn"] if self.session.busy else []
        return [*turn, *self.terminals.alive, *(one.text for one in self.session.indicators.values())]

    def menu_closed(self) -> None:
        self.attention.typed()  # the action may take the user elsewhere
        self.attention.stir()

    def focus_prompt(self) -> None:
        self.screen.set_focus(self.prompt)

    def attach(self, label: str, text: str) -> None:
        self.draft.add(label, Attachment(label, text))
        self._repaints.now()

    def submit(self, prompt: str, *, steer: bool = False) -> None:
        """Run one of the panel's commands, or send a prompt with what is attached."""
        if commands.is_the_panels(self, prompt):
            self.spawn(commands.run(self, prompt))
        elif prompt != self._doubted and (doubt := commands.doubt_about(self, prompt)):
            self._doubted = prompt
            self.session.tell(f"{doubt} Enter sends it as it is.", "warning")
            self.prompt.replace(prompt)
        elif prompt or self.draft.labels:
            self.view.follow()
            self.spawn(self._send(self.draft.take(prompt), steer))

    def resume(self, conversation: str | None) -> None:
        """None is the project's newest, and an empty id shows the list."""
        self.submit("/continue" if conversation is None else f"/resume {conversation}")

    def project_changed(self, root: Path) -> None:
        self.pane_root = root
        self.spawn(self._follow_pane())

    async def stop_agent(self) -> None:
        self._repaints.stop()
        for task in self._tasks:
            task.cancel()
        await self.session.stop()

    # What the session uses.

    @asynccontextmanager
    async def connect(self, argv: Sequence[str], on_event: Callable[[Event], None]) -> AsyncIterator[AgentLink]:
        self._keys_given = self._shell_keys
        terminals = self.terminals = PanelTerminals(self.desk, self.attention, self._show_command)
        host = PanelClient(self, terminals)
        environment, local = os.environ | self._keys_given, not self.session.directory
        try:
            async with client.connect(argv, host, on_event, environment, lends=local) as link:
                yield link
        finally:
            await terminals.aclose()

    def heard(self, event: Event) -> None:
        if isinstance(event, OpenView) and event.view in _VIEWS:
            self.spawn(self._open_view(event))
        elif isinstance(event, TurnEnded) and event.reason in _ENDINGS and not (self.size.area and self.desk.watched):
            self.desk.alert(_ENDINGS[event.reason])
        self.changed()

    def changed(self) -> None:
        self._repaints.soon()

    def take_back(self, prompts: list[Prompt]) -> None:
        for prompt in prompts:
            self.draft.restore(prompt)
        if prompts:
            self.prompt.replace("\n".join(filter(None, [*(prompt.text for prompt in prompts), self.prompt.text])))

    # Work, none of whose failures gets past the panel.

    @property
    def folder(self) -> Path:
        return Path(self.desk.shell().cwd)

    @property
    def _shell_keys(self) -> dict[str, str]:
        return {name: key for name, key in self.desk.shell().env.items() if name.endswith("_API_KEY")}

    async def may_end(self, question: str) -> bool:
        return await may_end(self.app, question, self.running, "end anyway")

    async def notice_new_keys(self) -> None:
        """A provider's key that was exported since the agent started reaches it only by a new start."""
        wanted = self._shell_keys.items() - self._keys_given.items() and not self.session.busy
        if wanted and await self.may_end("Restart the agent, to give it the key that you exported?"):
            await self.session.stop()

    def notice_new_model(self) -> None:
        """The user may have named one in the settings file, or mended that, since the panel opened."""
        if self.session.needs_model and (model := self.desk.settings.model):
            self.session.state = replace(self.session.state, model=model)
            self.spawn(self.session.configure(model=model))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, WtermError | OSError):
            if not isinstance(error, AgentGone):  # the session has said so
                self.session.tell(str(error), "warning")
        elif error:
            task.get_loop().call_exception_handler({"message": "The panel failed", "exception": error})
            self.session.tell(f"The panel failed: {type(error).__name__}: {error}", "error")
        if report := take_damage_report():
            self.session.tell(report, "warning")
        self._repaints.now()

    async def _send(self, prompt: Prompt, steer: bool) -> None:
        session = self.session
        if session.needs_model and not prompt.text.startswith("/"):
            try:
                await commands.run(self, "/model")
            finally:
                if session.needs_model:
                    self.take_back([prompt])
            if session.needs_model:
                return
        if session.transcript.ended == "error":
            await self.notice_new_keys()
        if steer:
            await session.steer(prompt)
        else:
            session.queue(prompt)

    async def _follow_pane(self) -> None:
        """Where nothing has been said, there is nothing to leave behind, and so nothing to ask."""
        session = self.session
        async with self._following:
            if self.pane_root != session.root and not session.spoken and not self.running:
                await commands.conversations.open_conversation(self, self.pane_root)

    async def _open_view(self, event: OpenView) -> None:
        view = await asyncio.to_thread(import_module, f"app.ui.{event.view}.view")
        async with self.attention.held(f"Open the {event.view} view"):
            await view.open_view(self.desk, **event.arguments)

    async def _list_mentions(self) -> None:
        await asyncio.to_thread(self.prompt.completer.look_around, self.session.root, self.folder)
        self.prompt.offer_again()

    def _show_command(self, launch: Launch, program: Program) -> None:
        transcript = self.session.transcript
        cards = [card for _, one in transcript.family() for card in one.running.values() if not card.program]
        if (card := next((one for one in cards if one.call.id == launch.call_id), None)) is None:
            card = Card(ToolStarted("", "terminal", launch.title, "execute", {}))
            card.finish(ToolFinished("", True, ""))
            transcript.add(card)
        card.watch(program)
        program.listen(self.changed)
        self.changed()

    # Input.

    @property
    def user_is_here(self) -> bool:
        return self.has_focus_within and self.app.screen is self.screen

    def _call_user(self, request: str) -> None:
        if not (self.has_focus_within and self.desk.watched):
            self.desk.alert(f"The agent needs you: {request}")

    def _focus_moved(self) -> None:
        self.attention.stir()
        self.notice_new_model()
        self.prompt.redraw()
        self._repaints.now()

    def on_descendant_focus(self) -> None:
        self._focus_moved()

    def on_descendant_blur(self) -> None:
        self._focus_moved()

    def on_mouse_down(self) -> None:
        if not self.has_focus_within:
            self.focus_prompt()

    def on_key(self, event: events.Key) -> None:
        if event.key in (self.desk.settings.keys.agent, self.desk.settings.keys.leader):
            return
        self.attention.typed()
        if keys.press(self, event.key, event.character):
            event.stop()
        self._repaints.now()

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self.attention.typed()
        if not self.prompt.text.startswith("/") and (path := images.dropped_image(event.text, self.folder)):
            self.submit(f"/image {path.as_uri()}")
        else:
            self.prompt.paste(event.text)
        self.focus_prompt()

    def on_prompt_box_mentioning(self) -> None:
        self.spawn(self._list_mentions())

    def on_lines_clicked(self, event: Lines.Clicked) -> None:
        self.submit(event.command)

    def on_transcript_view_copied(self, event: TranscriptView.Copied) -> None:
        self.desk.copy(event.text)

    def on_transcript_view_moved(self) -> None:
        self._repaints.now()

    def on_resize(self) -> None:
        self._repaints.now()

    def on_show(self) -> None:
        self._repaints.now()
