"""What tools and commands work in: one conversation's project, settings, user and services."""

import asyncio
import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from agent.core.conversations.conversation import Conversation
from agent.core.settings import AgentSettings
from agent.policy.places import real_path
from agent.protocol.client import Client
from agent.protocol.events import Event
from agent.protocol.modes import Mode
from agent.protocol.prompts import Prompt

MAX_OUTPUT_CHARACTERS = 50_000
TOKENS_PER_DOLLAR = 200_000  # of `max_cost`, for responses whose cost is unknown

Service = TypeVar("Service")

# The id of the tool call that this task serves.
current_call: ContextVar[str] = ContextVar("current_call", default="")


@dataclass
class Context:
    root: Path
    cwd: Path  # the user's directory at the start of the turn; relative paths in tools start at `root`
    settings: AgentSettings
    client: Client
    conversation: Conversation
    emit: Callable[[Event], None]
    mode: Mode = "ask"
    planning: bool = False  # nothing may be written, whatever the mode
    sees_images: bool = False
    output_limit: int = MAX_OUTPUT_CHARACTERS  # of one tool result; less for a model with a small context
    parent: "Context | None" = None  # set for a child agent
    name: str = ""  # a child's
    reminders: list[str] = field(default_factory=list)  # the model reads these before its next step
    inbox: list[Prompt] = field(default_factory=list)  # what the user sent since the last step
    background: set[asyncio.Task[Any]] = field(default_factory=set)  # work that the turn waits for
    news: asyncio.Event = field(default_factory=asyncio.Event)  # set when any of those three changes
    spent: float = 0.0  # US dollars in this turn, its children included
    unpriced_tokens: int = 0  # likewise, of the responses whose cost is unknown
    _services: dict[object, Any] = field(default_factory=dict)

    def service(self, kind: Callable[["Context"], Service]) -> Service:
        """This conversation's one `kind(context)`, made on first use. Its `aclose`, if any, runs at the end."""
        if kind not in self._services:
            self._services[kind] = kind(self)
        return cast(Service, self._services[kind])

    @property
    def eldest(self) -> "Context":
        """The conversation that the user is in."""
        return self.parent.eldest if self.parent else self

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0

    @property
    def over_budget(self) -> str:
        """Why the turn must stop, if it must."""
        most, dollars, tokens = self.settings.max_cost, self.eldest.spent, self.eldest.unpriced_tokens
        if not 0 < most <= dollars + tokens / TOKENS_PER_DOLLAR:
            return ""
        reason = f"this turn has reached its cost limit of ${most:g} (max_cost)"
        if dollars < most:
            reason += f". The cost of {tokens:,} tokens is unknown, so every {TOKENS_PER_DOLLAR:,} count as $1"
        return reason

    def remind(self, text: str) -> None:
        self.reminders.append(text)
        self.news.set()

    def spend(self, dollars: float, unpriced_tokens: int = 0) -> None:
        self.spent += dollars
        self.unpriced_tokens += unpriced_tokens
        if self.parent:
            self.parent.spend(dollars, unpriced_tokens)

    def resolve(self, path: str) -> Path:
        """The real place of a path that the model named."""
        return real_path(self.root, path)

    def label(self, path: Path | str) -> str:
        """How a path is shown: from the project root, where it lies inside."""
        return str(Path(path).relative_to(self.root)) if Path(path).is_relative_to(self.root) else str(path)

    async def aclose(self) -> None:
        closing = [service.aclose() for service in self._services.values() if hasattr(service, "aclose")]
        self._services.clear()
        for outcome in await asyncio.gather(*closing, return_exceptions=True):
            if isinstance(outcome, Exception):
                logging.getLogger(__name__).error("A service failed to close", exc_info=outcome)
