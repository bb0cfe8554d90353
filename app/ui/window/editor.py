"""The user's editor or another program, run above everything else, dialogs too."""

import asyncio
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from textual.app import App, ComposeResult
from textual.screen import ModalScreen

from app.terminal.program import Program
from app.terminal.workspace import Pane, Workspace
from app.ui.messages import ScreenOpened
from app.ui.terminal.view import Surface, TerminalView
from common.errors import WtermError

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

    def on_mount(self) -> None:
        self.app.post_message(ScreenOpened())

    def on_resize(self) -> None:
        self.view.resize(*self.app.size)

    def on_screen_resume(self) -> None:
        if self.view.program.exit_status is not None and self.app.screen is self:
            self.dismiss()


async def edit_file(app: App[Any], workspace: Workspace, surface: Surface, path: Path, line: int | None) -> None:
    """Returns when the editor exits."""
    shell = workspace.last_shell.shell()
    await run_program(app, workspace, surface, editor_command(shell.env, path, line), Path(shell.cwd))


async def run_program(
    app: App[Any], workspace: Workspace, surface: Surface, argv: Sequence[str], folder: Path
) -> tuple[int, str]:
    """With the shell's variables, and the whole window. Returns its status and what it printed."""
    program = Program.start(argv, str(folder) if folder.is_dir() else "/", workspace.last_shell.shell().env, *app.size)
    workspace.on_pane(Pane(program))
    screen = EditorScreen(TerminalView(surface, program))
    try:
        await app.push_screen(screen)
        return await program.wait(), program.text()
    finally:
        if program.exit_status is None:
            await asyncio.shield(program.aclose())
        program.pty.close()  # not its whole group: a graphical editor may have stayed behind
        if app.is_running:
            screen.on_screen_resume()
