"""The agent's only way to the user. An ACP client is one, and the console is another."""

from typing import Literal, Protocol

from msgspec import Struct

from agent.protocol.review import Review, ReviewVerdict
from agent.protocol.terminals import Terminals
from common.errors import WtermError


class NobodyToAsk(WtermError):
    """Raised by a client that has no user."""


class Approval(Struct, frozen=True):
    title: str  # such as "Run this command?"
    subject: str  # the command, path, address or call, whole
    reason: str = ""  # why the policy asks
    cwd: str = ""
    rationale: str = ""  # the model's word
    citations: tuple[str, ...] = ()
    always: str = ""  # what "always allow" would cover; empty where it is not offered
    asker: str = ""  # a child agent's name
    offers_never: bool = False  # whether a refusal can be kept for the project
    is_editable: bool = False
    follows_mode: bool = False  # whether another mode might settle it
    place: str = ""  # of its call among those of one response, such as "3 of 20"


class Verdict(Struct, frozen=True):
    answer: Literal["yes", "always", "no", "never", "again"]  # the last: the mode has changed, so decide anew
    comment: str = ""
    edited: str = ""  # the subject, if the user has changed it


class Question(Struct, frozen=True):
    text: str
    choices: tuple[str, ...] = ()  # the user may also answer in their own words
    asker: str = ""


class Client(Protocol):
    @property
    def terminals(self) -> Terminals: ...

    async def approve(self, approval: Approval) -> Verdict: ...

    async def review(self, review: Review) -> ReviewVerdict: ...

    async def ask(self, question: Question) -> str | None:
        """The user's answer, or None if they declined."""
