"""Files of a draft that stand in for the project's, for one request to the indexer."""

from msgspec import Struct


class Overlay(Struct, frozen=True):
    prefix: str  # before a full path, it leads into the draft
    paths: tuple[str, ...]  # from the root: new, changed and deleted
