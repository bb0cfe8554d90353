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

from agent.protocol.terminals import Keys, PaneView, Shell
from app.terminal.blocks import Blocks, ShellBlock
from app.terminal.held_shell import HeldShell, Holder
from app.terminal.keyframe import Keyframe, OpenBlock
from app.terminal.output_log import KEPT_BYTES, Kind, OutputLog
from app.terminal.program import Program
from app.terminal.reports import Report, ReportPipe
from app.terminal.settings import TerminalSettings
from app.terminal.startup import pane_environment, shell_command, users_shell
from app.terminal.variables import client_variables, with_current_client
from common.errors import WtermError
from common.text import encodable

_HANG_UP_SECONDS = 1.0
_SHELLS = {"sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "mksh", "csh", "tcsh", "nu", "pwsh"}


def start_shell(holder: Holder, cwd: str, settings: TerminalSettings, columns: int, rows: int) -> "ShellProgram":
    """Raises WtermError if it cannot."""
    pipe = None
    if settings.hooks:
        with suppress(OSError):  # with nowhere to put the pipe, it is a terminal without blocks
            pipe = ReportPipe.create(holder.new_pipe_path())
    argv, for_hooks = shell_command(users_shell(settings), settings, pipe.path if pipe else None)
    environment = pane_environment(cwd, holder.pid)
    first = Keyframe(Path(argv[0]).name, (columns, rows), cwd, environment, client_variables(environment))
    log = OutputLog.create(first.encode())
    try:
        return ShellProgram(holder.start(argv, cwd, environment | for_hooks, (columns, rows), pipe, log), settings)
    except WtermError:
        log.close()
        if pipe:
            pipe.close()
        raise


class ShellProgram(Program):
    """It starts from its log, which is all that tells a new shell from one that an earlier window had."""

    def __init__(self, held: HeldShell, settings: TerminalSettings, *, replay: bool = True) -> None:
        super().__init__(held.child, 80, 24, settings.scrollback)
        self.held = held
        self.name = ""
        self.hooked = False
        self.entered = False  # whether Enter has been typed since the last prompt
        self.prompts = self.last_status = 0  # how many there have been, and the status that the last one reported
        self.on_block: Callable[[ShellBlock], None] = lambda block: None  # when one ends
        self.blocks = Blocks(self.screen)
        self._cwd, self._history, self._stale_url = "/", "", ""
        self._environment: dict[str, str] = {}
        self._given: dict[str, str] = {}
        self._log_began_full_screen = False
        self._replaying = True
        self._replay(replay)
        self._replaying, self.blocks.replayed_time = False, 0.0
        self.pty.resize(*self.screen.size)
        if held.pipe:
            held.pipe.listen(lambda data: held.log.append(Kind.REPORT, data))

    @property
    def at_prompt(self) -> bool:
        return self.hooked and not self.blocks.running

    @property
    def was_used(self) -> bool:
        """Whether anything has been run in it."""
        return self.entered or bool(self.blocks.all)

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
        variables = with_current_client(self._environment, self._given).items()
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
            process = psutil.Process(self.pid)
            if not self.hooked and self.exit_status is None and process.name() not in (self.name, *_SHELLS):
                names.append(" ".join(process.cmdline()) or process.name())  # after `exec`
            for child in process.children():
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
        if self._replaying:
            self._size = max(columns, 2), max(rows, 1)
            self.screen.resize(*self._size)
        else:
            self.held.log.append(Kind.SIZE, b"%d %d" % (columns, rows))
            super().resize(columns, rows)

    def enter(self, command: str) -> None:
        """Run a command at the prompt. What was half typed goes to the line editor's kill ring."""
        self.send(Keys(keys=("space", "ctrl+e", "ctrl+u")))  # with no space to erase, bash would beep
        self.send(Keys(paste=command, keys=("enter",)))

    def type(self, data: bytes) -> None:
        self.blocks.user_types()
        self.entered |= b"\r" in data or b"\n" in data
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
            self.held.close()
            self.kill()

    def reply(self, data: bytes) -> None:
        if not self._replaying:
            super().reply(data)

    def private_sequence(self, content: bytes) -> None:
        if not self.held.pipe or not (report := self.held.pipe.claim(content)):
            return
        if report.kind == "start":
            self._command_starts(report)
            return
        self._cwd = report.directory or self._cwd
        self.last_status = int(report.value) if report.value.isdecimal() else 0
        if report.kind == "prompt":
            self.prompts, self.entered = self.prompts + 1, False
            self.hooked, self._history, self._environment = True, report.history, report.environment
            self._stale_url = self.screen.reported_directory
            self.blocks.prompt_begins()
        if block := self.blocks.finish(self.last_status):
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

    def _feed(self, piece: bytes) -> None:
        log = self.held.log
        log.append(Kind.OUTPUT, piece)
        self.screen.feed(piece)
        if log.added >= KEPT_BYTES and (self.screen.between_sequences or log.added > 4 * KEPT_BYTES):
            # An hour of htop must not push out what came before it.
            replaces_last = self.full_screen and self._log_began_full_screen
            self._log_began_full_screen = self.full_screen
            log.start_segment(self._keyframe(after_gap=replaces_last).encode(), keep_oldest=replaces_last)

    def _keyframe(self, after_gap: bool) -> Keyframe:
        block = self.blocks.running
        running = (
            OpenBlock(block.command, block.cwd, block.private, block.interactive, block.started) if block else None
        )
        state = self._cwd, self._environment, self._given, self.hooked, self._history, running
        return Keyframe(self.name, self.screen.size, *state, os.fsdecode(self.screen.as_sequences()), after_gap)

    def _replay(self, with_output: bool) -> None:
        records = list(self.held.log.records())
        for record in records:  # first, since a report is logged after the mark that made us read it
            if record.kind == Kind.REPORT and self.held.pipe and with_output:
                self.held.pipe.take(record.data)
        for kind, when, data in records:
            self.blocks.replayed_time = when
            if kind == Kind.OUTPUT and with_output:
                self.screen.feed(data)
            elif kind == Kind.SIZE:
                self.resize(*map(int, data.split()))
            elif kind == Kind.KEYFRAME:
                keyframe = Keyframe.decode(data)
                if keyframe.after_gap or not self.name:
                    self._resume(keyframe)

    def _resume(self, keyframe: Keyframe) -> None:
        self.name, self.hooked, self._history = keyframe.name, keyframe.hooked, keyframe.history
        self._cwd, self._environment, self._given = keyframe.cwd, keyframe.environment, keyframe.given
        self.resize(*keyframe.size)
        if (running := keyframe.running) and not self.blocks.running:
            block = self.blocks.begin(running.command, running.cwd, running.private)
            block.interactive, block.started, block.start = running.interactive, running.started, None
        self.screen.feed(os.fsencode(keyframe.screen))
