"""What the agent reports as it works. `wterm ask --json` prints these, so their names and fields are public."""

import re
from typing import Any, Literal

from msgspec import Struct

from agent.protocol.modes import Mode

ToolKind = Literal["read", "edit", "search", "execute", "fetch", "think", "other"]
StopReason = Literal["done", "cancelled", "limit", "error"]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class _Event(Struct, frozen=True, tag=_snake_case, tag_field="type"):
    pass


class UserMessage(_Event, frozen=True):
    """A prompt joined the conversation: just now, by steering, or in a replay."""

    text: str
    attachments: tuple[str, ...] = ()


class Text(_Event, frozen=True):
    text: str


class Thinking(_Event, frozen=True):
    text: str


class Retrying(_Event, frozen=True):
    """The response failed. Its text and thinking so far are void, and it is asked for again after a wait."""

    reason: str
    attempt: int
    seconds: float


class ToolStarted(_Event, frozen=True):
    id: str
    name: str
    title: str
    kind: ToolKind
    arguments: dict[str, Any]


class ToolFinished(_Event, frozen=True):
    id: str
    ok: bool
    output: str  # what the model gets
    diff: str = ""  # what was written, as a unified diff


class Usage(_Event, frozen=True):
    """Totals for the conversation."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # US dollars; None where the price is unknown
    context_used: int = 0
    context_size: int = 0


class Notice(_Event, frozen=True):
    """Plain text for the user alone."""

    text: str
    level: Literal["info", "warning", "error"] = "info"


class PlanStep(Struct, frozen=True):
    text: str
    done: bool


class Plan(_Event, frozen=True):
    title: str
    steps: tuple[PlanStep, ...]


class Suggestion(_Event, frozen=True):
    prompt: str
    fresh_conversation: bool = False


class OpenView(_Event, frozen=True):
    """Asks the UI to show one of its views, such as "review"."""

    view: str
    arguments: dict[str, Any] = {}


class Indicator(_Event, frozen=True):
    """Something that stays on and in view, until the user runs `stop_command`."""

    name: str
    text: str  # empty once it is off
    stop_command: str = ""


class CommandInfo(Struct, frozen=True):
    name: str
    description: str


class State(_Event, frozen=True):
    conversation: str
    root: str
    model: str = ""
    mode: Mode = "ask"
    planning: bool = False
    rules: tuple[str, ...] = ()
    commands: tuple[CommandInfo, ...] = ()
    draft: str = ""  # what the conversation's draft holds, such as "3 files"; empty if it has no changes
    title: str = ""
    reasoning: str = ""  # the effort; empty for the model's own


class TurnEnded(_Event, frozen=True):
    reason: StopReason


class ChildEvent(_Event, frozen=True):
    """An event of a child agent. A grandchild's is wrapped twice."""

    name: str
    event: "Event"


Event = (
    UserMessage
    | Text
    | Thinking
    | Retrying
    | ToolStarted
    | ToolFinished
    | Usage
    | Notice
    | Plan
    | Suggestion
    | OpenView
    | Indicator
    | State
    | TurnEnded
    | ChildEvent
)
