"""What the user is shown of a change set, and what they answer."""

import secrets
import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from agent.protocol.changes import ChangeSet
from common.text import encodable


class Finding(Struct, frozen=True):
    """Something to know before accepting: an error that the change brings, or a caller that it touches."""

    kind: str  # such as "error", "warning", "caller" or "note"; it is shown as it is
    path: str  # absolute
    line: int  # from 1, in the changed text; 0 for the whole file
    text: str


class Review(Struct, frozen=True):
    root: str
    changes: ChangeSet
    findings: tuple[Finding, ...] = ()
    asker: str = ""  # a child agent's name
    takes_comment: bool = True  # false where no model would read it


class ReviewVerdict(Struct, frozen=True):
    accepted: ChangeSet | None  # all of it, a part, or the user's edit of it
    comment: str = ""


class Comment(Struct, frozen=True):
    path: str  # from the project root
    line: int  # from 1, in the new text; 0 for the whole file
    quote: str  # that line as it was, by which the comment follows it
    author: Literal["agent", "you"]
    text: str
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    made: float = field(default_factory=time.time)

    def place_in(self, lines: Sequence[str]) -> int | None:
        """Where its line is now; None once that has changed."""
        same = (number for number, line in enumerate(lines, 1) if quote_of(line) == self.quote)
        return min(same, key=lambda number: abs(number - self.line), default=None) if self.line else 0


def quote_of(line: str) -> str:
    return encodable(line.strip()[:200])
