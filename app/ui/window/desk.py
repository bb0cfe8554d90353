"""The window, as the panel and the views see it."""

import asyncio
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.screen import ModalScreen

from agent.protocol.terminals import Keys, PaneView, Shell
from app.settings import Settings
from app.terminal.program import Program
from app.terminal.workspace import Pane
from app.ui.desk import Panel
from app.ui.terminal.view import TerminalView
from common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp
    from index.client import IndexClient

_GOTO_EDITORS = {"code", "code-insiders", "codium", "cursor"}
_COLON_EDITORS = {"subl", "zed", "hx", "helix"}


def editor_command(environment: dict[str, str], path: Path, line: int | None) -> list[str]:
    setting = environment.get("VISUAL", "").strip() or environment.get("EDITOR", "").strip() or "vi"
    try:
        argv = shlex.split(setting)
    except ValueError as error:
        raise WtermError(f"The editor {setting!r} cannot be read as a command: {error}.") from None
    name, file = Path(argv[0]).name, os.fspath(path.absolute())
    if not line:
        return [*argv, file]
    if name in _GOTO_EDITORS | _COLON_EDITORS:
        return [*argv, *["--goto"] * (name in _GOTO_EDITORS), f"{file}:{line}"]
    return [*argv, f"+{line}", file]


class EditorScreen(ModalScreen[None], inherit_bindings=False):
    def __init__(self, view: TerminalView) -> None:
        super().__init__()
        self.view = view

    def compose(self) -> ComposeResult:
        yield self.view

    def on_resize(self) -> None:
        self.view.resize(*self.app.size)

    def on_screen_resume(self) -> None:
        if self.view.program.exit_status is not None and self.app.screen is self:
            self.dismiss()


class WindowDesk:
    def __init__(self, window: "WtermApp") -> None:
        self.app = window

    @property
    def settings(self) -> Settings:
        return self.app.project.settings

    @property
    def root(self) -> Path:
        return self.app.project.root

    @property
    def watched(self) -> bool:
        return self.app.host.focused

    @property
    def menu_open(self) -> bool:
        return self.app.menu.display

    async def index(self) -> "IndexClient":
        return await self.app.project.index()

    def shell(self) -> Shell:
        return self.app.workspace.last_shell.shell()

    def read_pane(self, blocks: int) -> PaneView:
        return self.app.workspace.last_shell.view(blocks)

    def type_in_pane(self, keys: Keys) -> None:
        self.app.workspace.last_shell.send(keys)

    def focus_terminal(self) -> None:
        self.app.focus_pane(self.app.workspace.pane)

    async def show_program(self, program: Program, title: str) -> None:
        if program.exit_status is not None:
            return
        window, size = self.app, program.screen.size
        pane = window.workspace.adopt(program, f"{window.settings.keys.leader} x hands back · {title}")
        window.workspace.add_tab(pane, title)
        window.focus_pane(pane)
        try:
            await pane.closed.wait()
        finally:
            window.workspace.close(pane)
            program.screen.scroll_to(None)
            program.resize(*size)

    async def edit_file(self, path: Path, line: int | None = None) -> None:
        window, shell = self.app, self.shell()
        cwd = shell.cwd if Path(shell.cwd).is_dir() else "/"
        program = Program(editor_command(shell.env, path, line), cwd, shell.env, *window.size)
        window.workspace.on_pane(Pane(program))
        screen = EditorScreen(TerminalView(window, program))
        try:
            await window.push_screen(screen)
            await program.wait()
        finally:
            if program.exit_status is None:
                await asyncio.shield(program.aclose())
            program.pty.close()  # not its whole group: a graphical editor may have stayed behind
            if window.is_running:
                screen.on_screen_resume()

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text)
        lines = text.count("\n") + 1
        self.app.status_line.flash(f"Copied {lines} lines." if lines > 1 else f"Copied {len(text)} characters.")

    def alert(self, text: str) -> None:
        self.app.status_line.flash(text)
        self.app.outside.ring("" if self.app.host.focused else text)

    def show_agent_status(self, text: str) -> None:
        if text != self.app.status_line.agent:
            self.app.status_line.agent = text
            self.app.note_output()

    async def panel(self, *, show: bool = True) -> Panel:
        return await self.app.side.open(show=show)
