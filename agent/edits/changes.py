"""A change set: what a write would do, before it is done."""

from msgspec import Struct


class FileChange(Struct, frozen=True):
    path: str  # absolute, with links resolved
    before: bytes | None  # the content at staging; None for a new file
    after: bytes | None  # None for a deletion
    moved_from: str | None = None  # `before` is then that file's content
    loose_match: str = ""  # how the text was matched, if not exactly


class ChangeSet(Struct, frozen=True):
    title: str
    files: tuple[FileChange, ...]
