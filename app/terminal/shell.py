"""The user's shell: a program that also has blocks, a directory and an environment."""

import asyncio
import os
import re
import signal
import socket
import termios
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from agent.protocol.terminals import PaneView, Shell
from app.terminal.blocks import Blocks, ShellBlock
from app.terminal.program import Program
from app.terminal.reports import Report, ReportPipe
from app.terminal.settings import TerminalSettings
from app.terminal.startup import pane_environment, shell_command, users_shell
from common.errors import WtermError
from common.text import encodable

_HANG_UP_SECONDS = 1.0


class ShellProgram(Program):
    def __init__(self, cwd: str, settings: TerminalSettings, columns: int, rows: int) -> None:
        self._pipe: ReportPipe | None = None
        if settings.hooks:
            with suppress(OSError, WtermError):  # with nowhere to put the pipe, it is a terminal without blocks
                self._pipe = ReportPipe()
        argv, for_hooks = shell_command(users_shell(settings), settings, self._pipe.path if self._pipe else None)
        self.name = Path(argv[0]).name
        self.hooked = False
        self.on_block: Callable[[ShellBlock], None] = lambda block: None  # when one ends
        self._cwd, self._environment = cwd, pane_environment(cwd)
        self._history = self._stale_url = ""
        try:
            super().__init__(argv, cwd, self._environment | for_hooks, columns, rows, settings.scrollback)
        except WtermError:
            self._close_pipe()
            raise
        self.blocks = Blocks(self.screen)

    @property
    def at_prompt(self) -> bool:
        return self.hooked and not self.blocks.running

    @property
    def cwd(self) -> str:
        """From the hooks or the system, never from output."""
        if not self.at_prompt and self.exit_status is None:
            import psutil

            with suppress(psutil.Error, OSError):
                found = psutil.Process(self.pid).cwd()
                if found and os.path.realpath(self._cwd) != found:
                    self._cwd = found
        return self._cwd

    @property
    def location(self) -> tuple[str, str]:
        """The host, if another, and directory to show. A shell that we have no hooks in may announce them by OSC 7."""
        url = self.screen.reported_directory
        if not self.at_prompt and url != self._stale_url and (found := re.fullmatch(r"[\w-]+://([^/]*)(/.*)", url)):
            return "" if found[1] in ("", "localhost", socket.gethostname()) else found[1], unquote(found[2])
        return "", self.cwd

    def shell(self) -> Shell:
        """Without variables that are not UTF-8, which could not be sent to the agent."""
        variables = self._environment.items()
        return Shell(self.cwd, {name: value for name, value in variables if encodable(name + value) == name + value})

    def view(self, count: int) -> PaneView:
        recent = list(self.blocks.all)[-count:] if count > 0 else []
        screen = self.screen.screen_text(join=not self.full_screen)
        screen = screen if self.full_screen else self.screen.tabs.restore(screen)
        blocks = tuple(map(self.blocks.snapshot, recent))
        return PaneView(encodable(self.cwd), screen, self.full_screen, blocks, blocks_stopped=not self.hooked)

    def jobs(self) -> list[str]:
        """The names of what closing it would end: the job in the foreground, and those stopped or in the background."""
        import psutil

        if self.blocks.running:
            return [self.blocks.running.command]
        names = []
        with suppress(psutil.Error):
            for child in psutil.Process(self.pid).children():
                with suppress(psutil.Error, OSError):
                    # A prompt's helpers stay in the shell's group, or leave its session.
                    is_job = os.getpgid(child.pid) != self.pid and os.getsid(child.pid) == self.pid
                    if is_job and child.status() != psutil.STATUS_ZOMBIE:
                        names.append(" ".join(child.cmdline()) or child.name())
        return names

    def resize(self, columns: int, rows: int) -> None:
        """zsh and fish redraw a prompt from as many rows up as it had before. Reflowed, it would leave litter."""
        redraws = self.name in ("zsh", "fish") and self.at_prompt and not self.full_screen
        if redraws and columns != self.screen.size[0]:
            self.screen.cut_rows(self.blocks.prompt_row, min(columns, self.screen.size[0]))
        super().resize(columns, rows)

    def type(self, data: bytes) -> None:
        self.blocks.user_types()
        if (running := self.blocks.running) and b"\r" in data and not self.full_screen:
            with suppress(termios.error, ValueError):  # in the plain line mode, it is only typed ahead
                running.interactive |= not termios.tcgetattr(self.fd)[3] & termios.ICANON
        super().type(data)

    async def aclose(self) -> None:
        """Hang up, so that the shell saves its history and tells its jobs. What `nohup` started lives on."""
        try:
            if self.exit_status is None:
                # The PTY stays open meanwhile: a bash that first reads its end exits without telling its jobs.
                self.kill(signal.SIGHUP)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.wait(), _HANG_UP_SECONDS)
        finally:
            self.pty.close()
            self._close_pipe()
            self.kill()

    def private_sequence(self, content: bytes) -> None:
        if not self._pipe or not (report := self._pipe.claim(content)):
            return
        if report.kind == "start":
            self._command_starts(report)
            return
        self._cwd = report.directory or self._cwd
        if report.kind == "prompt":
            self.hooked, self._history, self._environment = True, report.history, report.environment
            self._stale_url = self.screen.reported_directory
            self.blocks.prompt_begins()
        if block := self.blocks.finish(int(report.value) if report.value.isdecimal() else 0):
            self.on_block(block)

    def _command_starts(self, report: Report) -> None:
        command, private = report.value, report.value.startswith(" ")
        if not command:
            command = re.sub(r"^ *\d+[* ] ", "", report.history, count=1).removesuffix("\n")
            if report.history == self._history:  # bash left it out of the history: a repeat, or a secret
                if self.blocks.running:
                    return
                typed = self.blocks.typed()
                if private := typed.strip() != command.strip():
                    command = typed
            self._history = report.history
        if self.blocks.running:  # bash runs the lines of a paste one by one, with no prompt between them
            self.blocks.running.command += f"\n{command}"
        elif command.strip():
            self.blocks.begin(command.strip(), report.directory, private or command.startswith(" "))
            if re.match(r"exec +[^\s<>\d{]", command.strip()):  # no prompt of this shell will follow
                self.blocks.finish(0)
                self.hooked = False

    def _close_pipe(self) -> None:
        if self._pipe:
            self._pipe.close()
