"""The pane that a conversation is bound to."""

from pathlib import Path
from typing import Protocol

from agent.protocol.terminals import Keys, PaneView, Shell
from app.settings import Settings
from app.terminal.program import Program


class BoundPane(Protocol):
    @property
    def root(self) -> Path:
        """The project that its shell is in now."""

    @property
    def settings(self) -> Settings:
        """That project's."""

    def shell(self) -> Shell: ...

    def read(self, blocks: int) -> PaneView: ...

    def send(self, keys: Keys) -> None: ...

    async def show_program(self, program: Program, title: str) -> None:
        """Give a running program a pane and the keyboard; return when it ends or the user closes the pane."""
