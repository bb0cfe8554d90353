"""The seam between the window of panes and what sits beside or above it: the panel, search, review."""

from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from agent.protocol.terminals import Keys, PaneView, Shell
from app.settings import Settings

if TYPE_CHECKING:
    from textual.app import App

    from app.terminal.program import Program
    from index.client import IndexClient


class Desk(Protocol):
    """What the window offers."""

    @property
    def app(self) -> "App[None]": ...

    @property
    def settings(self) -> Settings: ...

    @property
    def root(self) -> Path:
        """The project of the active pane."""

    @property
    def watched(self) -> bool:
        """Whether the host's window has the focus."""

    @property
    def menu_open(self) -> bool:
        """Whether the next key belongs to the leader."""

    async def index(self) -> "IndexClient":
        """That project's indexer. Raises WtermError where the folder is no project."""

    def shell(self) -> Shell: ...

    def read_pane(self, blocks: int) -> PaneView: ...

    def type_in_pane(self, keys: Keys) -> None: ...

    def focus_terminal(self) -> None: ...

    async def show_program(self, program: "Program", title: str) -> None:
        """Give a running program a pane and the keyboard; return when it ends or the user closes the pane."""

    async def edit_file(self, path: Path, line: int | None = None) -> None:
        """Run $EDITOR above everything, dialogs too, and return when it exits."""

    def copy(self, text: str) -> None: ...

    def alert(self, text: str) -> None:
        """Tell the user of something that happened out of sight."""

    def show_agent_status(self, text: str) -> None:
        """Set the agent's part of the status line."""

    async def panel(self, *, show: bool = True) -> "Panel":
        """Open the agent panel, without moving the focus. Without `show`, one that is hidden stays so."""


class Panel(Protocol):
    """What the agent panel offers. It is the widget `app.ui.panel.panel.AgentPanel(desk)`."""

    @property
    def running(self) -> list[str]:
        """What leaving the conversation would end."""

    def menu_closed(self) -> None: ...

    def focus_prompt(self) -> None: ...

    def attach(self, label: str, text: str) -> None:
        """Add context to the next prompt."""

    def submit(self, prompt: str) -> None: ...

    def resume(self, conversation: str | None) -> None:
        """Go on with the conversation whose id starts so; with None, the newest in this project."""

    def project_changed(self, root: Path) -> None:
        """The active pane is now in this project."""

    async def stop_agent(self) -> None: ...
