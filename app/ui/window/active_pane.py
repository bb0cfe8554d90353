"""The window's active pane, whichever that is, for a conversation to be bound to."""

from collections.abc import Callable
from pathlib import Path

from agent.protocol.terminals import Keys, PaneView, Shell
from app.settings import Settings
from app.terminal.program import Program
from app.terminal.workspace import Pane, Workspace
from app.ui.window.project import ActiveProject


class ActivePane:
    """Implements `BoundPane`."""

    def __init__(self, workspace: Workspace, project: ActiveProject, focus: Callable[[Pane], None]) -> None:
        self._workspace, self._project, self._focus = workspace, project, focus

    @property
    def root(self) -> Path:
        return self._project.root

    @property
    def settings(self) -> Settings:
        return self._project.settings

    def shell(self) -> Shell:
        return self._workspace.last_shell.shell()

    def read(self, blocks: int) -> PaneView:
        return self._workspace.last_shell.view(blocks)

    def send(self, keys: Keys) -> None:
        self._workspace.last_shell.send(keys)

    async def show_program(self, program: Program, title: str) -> None:
        if program.exit_status is not None:
            return
        workspace, size = self._workspace, program.screen.size
        pane = workspace.adopt(program, f"{self.settings.keys.leader} x hands back · {title}")
        workspace.add_tab(pane, title)
        self._focus(pane)
        try:
            await pane.closed.wait()
        finally:
            workspace.close(pane)
            program.screen.scroll_to(None)
            program.resize(*size)
