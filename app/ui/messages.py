"""What widgets report to the window."""

from dataclasses import dataclass

from textual.message import Message


@dataclass
class CopyRequested(Message):
    text: str


@dataclass
class ActionChosen(Message):
    key: str  # the one that would follow the leader


@dataclass
class AgentStatusChanged(Message):
    text: str  # the agent's part of the status line


@dataclass
class AgentAlert(Message):
    text: str
    in_view: bool  # then it is only for a user who is in another window


class ScreenOpened(Message):
    """A dialog or an editor is on screen, and is the one to get keys."""
