"""The agent as the panel holds it: its open conversation, its options, and the prompts that wait."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Literal, Protocol

from msgspec.structs import replace

from agent.core.conversations import store
from agent.model.entries import UserEntry
from agent.protocol.events import Event, Indicator, Notice, State, TurnEnded, Usage, UserMessage
from agent.protocol.link import AgentGone, AgentLink
from agent.protocol.modes import Mode
from agent.protocol.prompts import Prompt
from app.own_command import own_command
from app.settings import Settings
from app.ui.panel.keeper import Keeper
from app.ui.panel.transcript import Transcript
from common.errors import WtermError

PATIENCE_SECONDS = 5.0  # with a turn that was told to stop


class Owner(Protocol):
    def connect(self, argv: Sequence[str], on_event: Callable[[Event], None]) -> AbstractAsyncContextManager[AgentLink]:
        """Start the process. What it started in turn ends with it."""

    def heard(self, event: Event) -> None: ...

    def changed(self) -> None: ...

    def take_back(self, prompts: list[Prompt]) -> None:
        """These were never sent."""


class AgentSession:
    def __init__(self, owner: Owner, settings: Settings, root: Path) -> None:
        self.settings = settings
        self.name = settings.agent  # empty for our own
        self.foreign = bool(self.name)
        self.root = root
        self.state = State("", str(root), settings.model, settings.approve)
        self.transcript = Transcript()
        self.indicators: dict[str, Indicator] = {}
        self.queued: list[Prompt] = []
        self.turn_began: float | None = None
        self.stopping_since: float | None = None
        self.spoken = False  # only then is the conversation stored
        self.keeper = Keeper(self._connect, self._notice, owner.changed)
        self._owner = owner
        self._worker: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._opening = False

    @property
    def busy(self) -> bool:
        return self.turn_began is not None or bool(self.queued)

    @property
    def stuck(self) -> bool:
        return self.stopping_since is not None and time.monotonic() - self.stopping_since > PATIENCE_SECONDS

    @property
    def needs_model(self) -> bool:
        return not self.state.model and not self.name

    @property
    def directory(self) -> str:
        """Where another agent works, if not in this project."""
        return self.settings.agents[self.name].directory if self.name in self.settings.agents else ""

    def tell(self, text: str, level: Literal["info", "warning", "error"] = "info") -> None:
        self._notice(Notice(text, level))

    def _notice(self, notice: Notice) -> None:
        self.transcript.apply(notice)
        self._owner.changed()

    async def stop(self) -> None:
        if worker := self._worker:
            worker.cancel()
        await self.keeper.stop()
        if worker:
            await asyncio.wait([worker])
        self._give_back()

    async def switch_agent(self, name: str) -> None:
        await self.stop()
        self.name, self.foreign, self.spoken = name, bool(name), False
        self.state = State("", str(self.root), "" if name else self.settings.model, self.settings.approve)
        self.transcript = Transcript()
        self.keeper.start()

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[AgentLink]:
        if self.name and self.name not in self.settings.agents:
            raise WtermError(f"There is no [agents.{self.name}] in the settings. /agent lists those that there are.")
        argv = self.settings.agents[self.name].command if self.name else own_command("acp")
        try:
            async with self._owner.connect(argv, self._heard) as link:
                self.foreign = not link.is_ours
                await self._reopen(link)
                yield link
        finally:
            self.indicators = {}

    async def _reopen(self, link: AgentLink) -> None:
        if self.spoken and self.state.conversation:
            try:
                return await self._open(link, self.root, self.state.conversation)
            except AgentGone:
                raise
            except WtermError as error:
                self.tell(f"The agent starts afresh, without what is above. {error}", "warning")
        shown = self.transcript
        await self._open(link, self.root, None)
        self.transcript.items[:0] = shown.items
        return None

    async def _open(self, link: AgentLink, root: Path, conversation: str | None) -> None:
        before = self.transcript, self.spoken
        self.transcript, self.spoken, self._opening = Transcript(), False, True
        try:
            await link.open(Path(self.directory or root), conversation)
        except BaseException:
            self.transcript, self.spoken = before
            raise
        finally:
            self._opening = False
        self.root, self.indicators = root, {}
        self.transcript.apply(TurnEnded("done"))
        self._owner.changed()
        if link.is_ours:
            state = self.state
            await link.configure(model=state.model or None, mode=state.mode, planning=state.planning)

    async def open(self, root: Path, conversation: str | None = None) -> None:
        """Leave the conversation for a new or a stored one. The model and the modes stay."""
        await self.cancel()
        async with self._turn:
            link, state = await self.keeper.link(), self.state
            try:
                await self._open(link, root, conversation)
            except WtermError:
                self.state = state
                await self._reopen(link)
                raise

    async def configure(
        self, *, model: str | None = None, mode: Mode | None = None, planning: bool | None = None
    ) -> None:
        """The change shows at once, even while the agent starts."""
        wanted = {"model": model, "mode": mode, "planning": planning}
        wanted = {name: value for name, value in wanted.items() if value is not None}
        before = {name: getattr(self.state, name) for name in wanted}
        self.state = replace(self.state, **wanted)
        self._owner.changed()
        try:
            await (await self.keeper.link()).configure(model=model, mode=mode, planning=planning)
        except WtermError:
            self.state = replace(self.state, **before)
            raise

    def _heard(self, event: Event) -> None:
        match event:
            case State() if self._opening and not self.foreign:
                kept = self.state
                self.state = replace(event, model=kept.model or event.model, mode=kept.mode, planning=kept.planning)
            case State():
                self.state = event
            case Indicator(name, text):
                self.indicators.pop(name, None)
                self.indicators |= {name: event} if text else {}
            case UserMessage(text) if not text.startswith("/"):
                self.spoken = True
            case Usage(input_tokens) if input_tokens:
                self.spoken = True
        if self._opening and self.foreign and isinstance(event, UserMessage):
            self.transcript.apply(TurnEnded("done"))  # ACP's replay does not say where a turn ends
        self.transcript.apply(event)
        if not self._opening:
            self._owner.heard(event)

    def queue(self, prompt: Prompt) -> None:
        """Give it a turn of its own, after those before it."""
        self.queued.append(prompt)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        self._owner.changed()

    async def steer(self, prompt: Prompt) -> None:
        """Add it to the running turn, or else queue it."""
        with suppress(WtermError):
            if (link := self.keeper.current) and self.turn_began is not None and await link.steer(prompt):
                return
        self.queue(prompt)

    async def cancel(self) -> None:
        """Stop the turn, or restart an agent that will not. What was waiting goes back to the user."""
        self._give_back()
        if self.stuck:
            await self.stop()
            self.keeper.start()
        elif (link := self.keeper.current) and self.turn_began is not None:
            self.stopping_since = self.stopping_since or time.monotonic()
            with suppress(AgentGone):
                await link.cancel()

    def _give_back(self) -> None:
        unsent, self.queued = self.queued, []
        self._owner.take_back(unsent)

    async def _work(self) -> None:
        while self.queued:
            async with self._turn:
                try:
                    link = await self.keeper.link()
                    if self.queued:
                        await self._take_turn(link, self.queued.pop(0))
                except AgentGone:  # the keeper says so
                    self._give_back()
                except WtermError as error:
                    self.tell(str(error), "error")
                    self._give_back()
                self._owner.changed()

    async def _take_turn(self, link: AgentLink, prompt: Prompt) -> None:
        self.turn_began = time.monotonic()
        self._owner.changed()
        try:
            # A command may take turns back.
            before = await self._stored_prompts() if link.is_ours and prompt.text.startswith("/") else []
            reason = await link.prompt(prompt)
        except WtermError:
            if self.transcript.ended:  # the turn never began
                self.queued.insert(0, prompt)
            raise
        finally:
            self.turn_began = self.stopping_since = None
            if self.transcript.ended is None:
                self.transcript.apply(TurnEnded("error"))
            self._owner.changed()
        if reason in ("error", "limit"):
            self._give_back()
        if before and len(kept := await self._stored_prompts()) < len(before):
            self.transcript.rewind(kept)

    async def _stored_prompts(self) -> list[str]:
        entries = await asyncio.to_thread(store.entries, self.state.conversation)
        return [entry.typed for _, entry in entries if isinstance(entry, UserEntry) and entry.typed]
