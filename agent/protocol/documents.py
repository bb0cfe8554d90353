"""A project's documents, which the agent writes and the user reads and edits."""

from typing import NamedTuple


class Document(NamedTuple):
    name: str
    version: int  # from 1
    latest: int
    text: str
    saved: float  # seconds since the epoch
