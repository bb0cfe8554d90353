"""An agent in another process, as its client sees it. `agent.acp.client.connect` gives one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from agent.protocol.client import Client
from agent.protocol.conversations import Conversations
from agent.protocol.events import Event, StopReason
from agent.protocol.modes import Mode
from agent.protocol.prompts import Prompt
from agent.protocol.review import DraftOutcome
from common.errors import WtermError


class AgentGone(WtermError):
    """The agent's process ended."""


class AgentLink(Protocol):
    """Events reach the callback given to `connect`, in order. Failures are WtermErrors."""

    @property
    def is_ours(self) -> bool:
        """False for another ACP agent, which can act outside our policy and undo."""

    @property
    def draft(self) -> str:
        """The id of the draft that the whole process works in, if it does."""

    @property
    def conversations(self) -> Conversations:
        """Only our own agent offers them."""

    async def open(self, root: Path, conversation: str | None = None) -> None:
        """Leave the current conversation for a new one, or for a stored one, whose events are replayed."""

    async def prompt(self, prompt: Prompt) -> StopReason:
        """Run one turn, whose events begin with UserMessage and end with TurnEnded."""

    async def steer(self, prompt: Prompt) -> bool:
        """Add a message to the running turn. False if it could not be: send it as a prompt later."""

    async def cancel(self) -> None:
        """Stop the turn. Calls to the client that are still waiting are cancelled."""

    async def configure(
        self,
        *,
        model: str | None = None,
        mode: Mode | None = None,
        planning: bool | None = None,
        reasoning: str | None = None,
    ) -> None:
        """Change the open conversation's options, at any time. A State event follows."""

    async def complete(self, instructions: str, text: str) -> str:
        """One model response, with no tools and outside the conversation."""

    async def review_draft(self, draft: str, summary: str = "") -> DraftOutcome:
        """Bring up the review of a draft that is not this conversation's. `summary` is its agent's last words."""

    async def wait_closed(self) -> None:
        """Return once the process has ended."""


class DraftRequest(NamedTuple):
    """Asks for an agent's process to work in a draft, where there can be one."""

    root: Path
    id: str  # to go on in, if it is still open
    megabytes: int


class StartAgent(Protocol):
    def __call__(
        self,
        argv: Sequence[str],
        client: Client,
        on_event: Callable[[Event], None],
        env: Mapping[str, str],
        *,
        lends: bool,
        draft: DraftRequest | None = None,
        shared: bool = False,
    ) -> AbstractAsyncContextManager[AgentLink]:
        """Start an agent's process. What it starts in turn ends with it.

        It gets none of our files or terminals unless we lend them. A `shared` one must be our own agent, and serves
        all who ask for the same command and environment.
        """
