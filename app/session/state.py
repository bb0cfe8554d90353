"""What a window leaves with the holder, for the next window to go on from. It is never written to disk."""

from typing import Any

import msgspec
from msgspec import Struct

from agent.protocol.modes import Mode
from app.terminal.saved_layout import SavedTab
from common.formats import RecordFormat

_FORMAT = RecordFormat()


class PanelState(Struct, frozen=True):
    conversation: str  # empty until something has been said
    root: str
    agent: str
    model: str
    mode: Mode
    planning: bool
    working: bool
    prompt: str  # typed, and not yet sent
    shown: bool = False
    has_keyboard: bool = False
    zoomed: bool = False
    share: float | None = None  # of the window's width
    hosted_draft: str = ""
    reasoning: str | None = None
    copy: tuple[str, str] | None = None  # for a task in a worktree, its project and its draft


class SessionState(Struct):
    folder: str
    flags: dict[str, str | None]
    environment: dict[str, str]
    created: float
    name: str = ""
    last_used: float = 0.0
    in_use: bool = False  # attached or at work, so `last_used` has yet to be set
    used: bool = False  # whether anything was ever run in it
    size: tuple[int, int] = (80, 24)
    tabs: list[SavedTab] = []
    panels: dict[str, PanelState] = {}  # each by the number of a shell in its tab
    version: int = _FORMAT.version


def decode_state(published: dict[str, Any]) -> SessionState:
    return msgspec.convert(_FORMAT.upgraded(published, "This session"), SessionState)
