"""One conversation: the agent behind it, the next prompt, the requests that wait, and the commands."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from msgspec.structs import replace

from agent.protocol.events import Event, OpenView, StopReason, TurnEnded
from agent.protocol.link import AgentGone
from agent.protocol.prompts import Attachment, Prompt
from agent.protocol.terminals import Terminals
from app.terminal.maskers import Maskers
from app.terminal.pane_agents import AgentState
from app.ui.conversation.attachments import Attachments
from app.ui.conversation.client import WindowClient
from app.ui.conversation.commands.answers import AnswerCommands
from app.ui.conversation.commands.contents import ContentCommands
from app.ui.conversation.commands.conversations import ArchiveCommands
from app.ui.conversation.commands.dispatch import CommandTable, SlashCommands
from app.ui.conversation.commands.drafts import DraftCommands
from app.ui.conversation.commands.options import OptionCommands
from app.ui.conversation.dialogs import Dialogs
from app.ui.conversation.editor import Editor
from app.ui.conversation.idle_agent import IdleAgent
from app.ui.conversation.pane import BoundPane
from app.ui.conversation.requests import RequestQueue
from app.ui.conversation.session import AgentSession
from app.ui.services import AgentServices, ProjectCopy
from common.errors import WtermError

_VIEWS = ("review", "documents", "search", "structural")


class ConversationController:
    """It works whether or not anything draws it. What does sets the `on_…` functions."""

    def __init__(self, pane: BoundPane, dialogs: Dialogs, services: AgentServices, of_window: CommandTable) -> None:
        """`of_window` has the commands that reach beyond one conversation."""
        self.on_change: Callable[[], None] = lambda: None
        self.on_urgent_change: Callable[[], None] = lambda: None  # one that the user is waiting for
        self.on_send: Callable[[], None] = lambda: None
        self.on_turn_end: Callable[[StopReason], None] = lambda reason: None
        self.on_progress: Callable[[], None] = lambda: None  # as `on_change`, for what does not draw it
        self.pane = pane
        self.editor, self.attachments, self.requests = Editor(), Attachments(), RequestQueue(self.changed)
        self.editor.on_new_prompt = self._save_prompt
        session = self.session = AgentSession(self, pane, self.requests, services.connect)
        self.idle_agent = IdleAgent(session, self.requests)
        self._options = OptionCommands(session, pane, dialogs, services.models, self.submit)
        conversations = ArchiveCommands(session, pane, dialogs, self.editor, self.submit)
        contents = ContentCommands(session, dialogs, self.editor, self.attachments, self.requests)
        self.drafts = DraftCommands(session, pane, dialogs, self.attachments, services, self.changed)
        self.answers = AnswerCommands(session, pane, dialogs, self.attachments)
        tables = self._options.table | conversations.table | contents.table | self.drafts.table
        tables |= self.answers.table | of_window
        self.commands = SlashCommands(session, dialogs, tables, lambda: self.drafts.for_hosted)
        self._dialogs, self._services = dialogs, services
        self._maskers, self._disk = Maskers(services.new_masker), ThreadPoolExecutor(1, "prompts")
        self._tasks: set[asyncio.Task[object]] = set()
        self._following = asyncio.Lock()
        self._doubted = ""
        self.is_unseen = False  # whether the last turn ended out of the user's sight
        self.resources = AsyncExitStack()  # closed with it

    @property
    def state(self) -> AgentState:
        session, requests = self.session, self.requests
        if requests.waiting:
            return "ready to review" if requests.only_drafts_wait else "needs you"
        if session.busy:
            return "working"
        if session.outcome in ("error", "limit"):
            return "failed"
        return "ready to review" if session.state.draft else "done" if self.is_unseen else "idle"

    def start(self) -> None:
        self.session.process.start()
        self.spawn(self._load_history())
        if self.session.needs_model:
            self.spawn(asyncio.to_thread(self._services.models))  # so that the picker opens at once

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.session.stop()
        self.idle_agent.cancel()
        await self.resources.aclose()
        await asyncio.to_thread(self._disk.shutdown)

    async def work_in(self, opening: AbstractAsyncContextManager[ProjectCopy]) -> None:
        """Its pane is in that copy, whose changes are then reviewed after each turn."""
        self.drafts.copy = await self.resources.enter_async_context(opening)

    def attach(self, label: str, text: str) -> None:
        """Add context to the next prompt."""
        self.attachments.add(label, Attachment(label, text))
        self.on_urgent_change()

    def submit(self, prompt: str, *, steer: bool = False) -> None:
        """Run one of the window's slash commands, or send a prompt with what is attached."""
        if self.commands.handles(prompt):
            self.spawn(self.commands.run(prompt))
        elif prompt.startswith("!") and prompt[1:].strip():
            self.on_send()
            self.spawn(self.answers.run_in_shell(prompt[1:].strip()))
        elif prompt != self._doubted and (doubt := self.commands.doubt_about(prompt)):
            self._doubted = prompt
            self.editor.replace(prompt)
            self.session.tell(f"{doubt} Enter sends it as it is.", "warning")
        elif prompt or self.attachments.labels:
            self.on_send()
            self.spawn(self._send(self.attachments.take(prompt), steer))

    def attend(self, attended: bool) -> None:
        """A client has attached, or has left."""
        self.requests.attended = attended
        self.requests.wake()
        if self.requests.user_is_present():
            self.idle_agent.wake()
        self.changed()

    def project_changed(self) -> None:
        self.spawn(self._follow_pane())

    def adopt_new_model(self) -> None:
        """The user may have named one in the settings file, or fixed that file, since the conversation began."""
        if self.session.needs_model and (model := self.pane.settings.model):
            self.session.show_options(model=model)
            self.spawn(self.session.configure(model=model))

    async def ensure_model(self) -> bool:
        """Have the user choose one if there is none. False if there still is none."""
        if self.session.needs_model:
            await self.commands.run("/model")
        return not self.session.needs_model

    async def complete(self, instructions: str, text: str) -> str:
        """One answer outside the conversation, to a text from the project."""
        if self.session.needs_model:
            raise WtermError("No model is chosen.")
        shell = self.pane.shell()
        masking = self._disk.submit(lambda: self._maskers.mask_for(shell.cwd, [shell.env])(text, ""))
        return await (await self.session.process.link()).complete(instructions, await asyncio.wrap_future(masking))

    async def document_names(self) -> list[str]:
        try:
            return await asyncio.to_thread(lambda: self._services.documents().names(self.session.root))
        except WtermError:
            return []

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Its failure is told in the transcript, and ends nothing else."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    # What the session uses.

    def client_for(self, terminals: Terminals) -> WindowClient:
        return WindowClient(terminals, self._dialogs, self.requests, self.session.cancel, self._options.change_mode)

    def received(self, event: Event) -> None:
        if isinstance(event, OpenView) and event.view in _VIEWS:
            self.spawn(self._open_view(event))
        elif isinstance(event, OpenView) and event.view == "draft" and self.session.hosted_draft:
            self.spawn(self.drafts.draft(""))
        elif isinstance(event, TurnEnded):
            self.on_turn_end(event.reason)
            if self.drafts.copy and event.reason != "cancelled":
                self.spawn(self.drafts.after_turn())
        self.changed()

    def changed(self) -> None:
        self.on_change()
        self.on_progress()
        self.idle_agent.changed()

    def take_back(self, prompts: list[Prompt]) -> None:
        for prompt in prompts:
            self.attachments.restore(prompt)
        if prompts:
            self.editor.replace("\n".join(filter(None, [*(prompt.text for prompt in prompts), self.editor.text])))
            self.changed()

    def _finished(self, task: asyncio.Task[object]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, WtermError | OSError):
            if not isinstance(error, AgentGone):  # the session has said so
                self.session.tell(str(error), "warning")
        elif error:
            task.get_loop().call_exception_handler({"message": "The panel failed", "exception": error})
            self.session.tell(f"The panel failed: {type(error).__name__}: {error}", "error")
        self.on_urgent_change()

    async def _send(self, prompt: Prompt, steer: bool) -> None:
        session = self.session
        if not prompt.text.startswith("/"):
            try:
                if not await self.ensure_model():
                    return
            finally:
                if session.needs_model:
                    self.take_back([prompt])
        if session.transcript.ended == "error":
            await self._options.offer_restart_for_keys()
        if (copy := self.drafts.copy) and not session.stored:
            prompt = replace(
                prompt, attachments=(Attachment("a copy of the project", copy.description), *prompt.attachments)
            )
        if steer:
            await session.steer(prompt)
        else:
            session.queue(prompt)

    async def _follow_pane(self) -> None:
        """Where nothing has been said, there is nothing to leave behind, and so nothing to ask."""
        session = self.session
        async with self._following:
            if self.pane.root != session.root and not session.stored and not session.running:
                await session.open(self.pane.root)

    async def _open_view(self, event: OpenView) -> None:
        async with self.requests.turn(f"Open the {event.view} view"):
            await self._dialogs.show_view(event.view, event.arguments)

    async def _load_history(self) -> None:
        for earlier in await asyncio.to_thread(lambda: self._services.prompt_history().read_history()):
            self.editor.history.append_string(earlier)

    def _save_prompt(self, text: str) -> None:
        shell = self.pane.shell()

        def save() -> None:
            self._services.prompt_history().add(self._maskers.mask_for(shell.cwd, [shell.env])(text, text))

        self._disk.submit(save)
