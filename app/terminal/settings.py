"""The `[terminal]` and `[keys]` settings."""

from typing import Annotated

from msgspec import Meta, Struct


class TerminalSettings(Struct, frozen=True, forbid_unknown_fields=True):
    scrollback: Annotated[int, Meta(ge=0, le=1_000_000, description="Lines that a pane keeps")] = 10_000


class KeySettings(Struct, frozen=True, forbid_unknown_fields=True):
    agent: Annotated[str, Meta(description="Opens the agent panel, and moves to it and back")] = "ctrl+g"
    leader: Annotated[str, Meta(description="Leads every action")] = "ctrl+]"
