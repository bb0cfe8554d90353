"""Drives an ACP agent, ours or another."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from msgspec.structs import replace
from pydantic import ValidationError

from agent.acp import extensions
from agent.acp.client_side import ClientSide
from agent.acp.content import to_blocks
from agent.acp.extensions import Remote, as_wterm_errors
from agent.changes.program_draft import ProgramDraft
from agent.protocol.client import Client
from agent.protocol.conversations import Conversations
from agent.protocol.events import Event, Notice, OpenView, State, StopReason, TurnEnded, UserMessage
from agent.protocol.link import AgentGone, AgentLink
from agent.protocol.modes import Mode
from agent.protocol.prompts import Prompt
from agent.protocol.review import DraftOutcome
from common.errors import WtermError

START_SECONDS = 120
_EXIT_SECONDS = 3
_STOP_REASONS: dict[str, StopReason] = {"end_turn": "done", "cancelled": "cancelled", "refusal": "error"}


class AcpLink:
    """An `AgentLink`."""

    def __init__(
        self,
        process: asyncio.subprocess.Process,
        client: Client,
        on_event: Callable[[Event], None],
        lends: bool,
        drafted: ProgramDraft | None = None,
    ) -> None:
        self.is_ours = False
        self._process = process
        self._on_event = on_event
        self._lends = lends
        self._drafted = drafted
        self.draft = drafted.draft.id if drafted else ""
        self._session = ""
        self._ended: StopReason | None = None
        self._last_words = b""
        self._side = ClientSide(client, self._pass_on, lends, drafted)
        self._agent = acp.connect_to_agent(cast(acp.Client, self._side), process.stdin, process.stdout)
        self._watcher = asyncio.create_task(self._watch())

    async def initialize(self) -> None:
        files = schema.FileSystemCapabilities(read_text_file=self._lends, write_text_file=self._lends)
        ours = schema.ClientCapabilities(
            fs=files, terminal=self._lends, field_meta=extensions.offer(terminals=self._lends)
        )
        try:
            async with self._calling(), asyncio.timeout(START_SECONDS):
                response = await self._agent.initialize(acp.PROTOCOL_VERSION, ours)
        except TimeoutError:
            raise AgentGone(f"The agent did not answer in {START_SECONDS} s. Does it speak ACP?") from None
        if response.protocol_version != acp.PROTOCOL_VERSION:
            raise AgentGone(f"The agent speaks ACP {response.protocol_version}, and wterm {acp.PROTOCOL_VERSION}.")
        self._can = response.agent_capabilities or schema.AgentCapabilities()
        self.is_ours = bool(extensions.offered(self._can.field_meta))

    async def open(self, root: Path, conversation: str | None = None) -> None:
        if conversation and not self._can.load_session:
            raise WtermError("This agent cannot resume a conversation.")
        async with self._calling():
            if self._session and self._can.session_capabilities and self._can.session_capabilities.close is not None:
                await self._agent.close_session(self._session)
            self._session, self._side.updates.state = "", State(conversation or "", str(root))
            if conversation:
                await self._agent.load_session(str(root), conversation, mcp_servers=[])
            self._session = conversation or (await self._agent.new_session(str(root), mcp_servers=[])).session_id
            if self.is_ours:
                await self.configure()  # returns once the State has come
        if not self.is_ours:
            self._side.updates.state = State(self._session, str(root), commands=self._side.updates.state.commands)
            self._on_event(self._side.updates.state)

    async def prompt(self, prompt: Prompt) -> StopReason:
        blocks = to_blocks(prompt, self._can.prompt_capabilities or schema.PromptCapabilities())
        self._ended = None
        if not self.is_ours:
            self._on_event(UserMessage(prompt.text, prompt.labels))
        try:
            async with self._calling(), self._drafted.following(self._over_limit) if self._drafted else nullcontext():
                response = await self._agent.prompt(self._session, blocks)
            reason = _STOP_REASONS.get(response.stop_reason, "limit")
        except WtermError as error:
            if self.is_ours or isinstance(error, AgentGone):
                raise
            self._on_event(Notice(str(error), "error"))
            reason = "error"
        if self._ended is None:
            for event in (*self._side.updates.close_calls(), TurnEnded(reason)):
                self._on_event(event)
        if (drafted := self._drafted) and await drafted.has_news(prompt.text):
            self._side.updates.state = replace(self._side.updates.state, draft=drafted.held)
            self._on_event(self._side.updates.state)
            if reason != "cancelled":
                self._on_event(OpenView("draft"))
        return self._ended or reason

    async def steer(self, prompt: Prompt) -> bool:
        return self.is_ours and await self._remote.steer(prompt)

    async def cancel(self) -> None:
        async with self._calling():
            await self._agent.cancel(self._session)
        if not self.is_ours:  # ours withdraws its own requests
            self._side.stop_waiting()

    async def configure(
        self, *, model: str | None = None, mode: Mode | None = None, planning: bool | None = None
    ) -> None:
        await self._remote.configure(model=model, mode=mode, planning=planning)

    async def complete(self, instructions: str, text: str) -> str:
        return await self._remote.complete(instructions, text)

    async def review_draft(self, draft: str, summary: str = "") -> DraftOutcome:
        return await self._remote.review_draft(draft, summary)

    async def wait_closed(self) -> None:
        await asyncio.wait([self._watcher])

    async def aclose(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()  # the signal to save and leave
        await asyncio.wait([self._watcher], timeout=_EXIT_SECONDS)
        self._watcher.cancel()
        await self._agent.close()

    @property
    def conversations(self) -> Conversations:
        return cast(Conversations, self._extension(Conversations))

    @property
    def _remote(self) -> AgentLink:
        return cast(AgentLink, self._extension(AgentLink))

    def _extension(self, protocol: type) -> Remote:
        if not self.is_ours:
            raise WtermError("Only wterm's own agent can do that.")
        return Remote(protocol, self._send, self._session)

    async def _send(self, method: str, params: dict[str, Any]) -> Any:
        async with self._calling():
            return await self._agent.ext_method(method, params)

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[None]:
        try:
            with as_wterm_errors():
                yield
        except ValidationError as error:
            raise WtermError(f"The agent's answer is not valid ACP: {error}") from None
        except ConnectionError:
            await asyncio.wait([self._watcher], timeout=1)
            said = self._last_words.decode(errors="replace").strip().rpartition("\n")[2]
            raise AgentGone(f"The agent stopped{f': {said}' if said else '.'}") from None

    def _over_limit(self, why: str) -> None:
        self._on_event(Notice(f"{why} The turn is stopped.", "error"))
        self._stopping = asyncio.create_task(self.cancel())

    def _pass_on(self, event: Event) -> None:
        if isinstance(event, TurnEnded):
            self._ended = event.reason
        self._on_event(event)

    async def _watch(self) -> None:
        assert self._process.stderr
        while said := await self._process.stderr.read(4096):
            self._last_words = (self._last_words + said)[-1000:]
        await self._process.wait()
        with suppress(ConnectionError):
            await self._agent.close()  # which also withdraws the dialogs that it had opened
