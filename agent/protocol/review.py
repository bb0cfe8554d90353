"""What the user is shown of a change set, and what they answer."""

from msgspec import Struct

from agent.protocol.changes import ChangeSet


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
