"""What a structural search finds. The UI reads this from `wterm ast --json`, so it imports no parser."""

from msgspec import Struct


class StructuralHit(Struct, frozen=True):
    """One match. Lines and columns count from 1, and columns count characters."""

    path: str
    language: str
    start_line: int
    start_column: int
    end_line: int
    end_column: int  # just past the last character
    text: str
    captures: dict[str, str]
