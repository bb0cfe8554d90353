"""Takes over the outer terminal, talks to it without ever blocking, and gives it back however we end."""

import asyncio
import os
import termios
import tty
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from app.terminal.ghostty.frames import Cursor
from app.terminal.write_buffer import WriteBuffer
from app.ui.tty import colours
from app.ui.tty.input import Focus, TerminalReply, Token, Tokenizer
from common.watchdog import Watchdog

_ENTER = "\x1b[22;0t\x1b[?1049h\x1b[H\x1b[2J\x1b[?7l\x1b[?2004h\x1b[?1004h"
_MOUSE_OFF = "\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l"
_LEAVE = (
    f"\x1b[?2026l\x1b]8;;\x1b\\\x1b[0m{_MOUSE_OFF}\x1b[?1l\x1b>\x1b[>4m\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[0 q\x1b[?25h"
    "\x1b[?1049l\x1b[23;0t"
)
_NO_KITTY_KEYS = "\x1b[=0;1u"
# For when we are killed. A shell that has since taken the terminal has turned isig on.
_WATCHDOG = 'printf %s "$1"; exec <&1; case $(stty -a) in *-isig*) stty sane; esac'


class Modes(NamedTuple):
    """How the outer terminal is to encode input: as the program that has the keyboard asked."""

    mouse: int = 0  # 1002 reports drags, and 1003 all motion
    cursor_keys: bool = False
    keypad: bool = False
    kitty_flags: int = 0
    other_keys: bool = False  # xterm's modifyOtherKeys


class OuterTerminal:
    """A context manager, on the running loop."""

    def __init__(self, theme: str) -> None:
        self.colours = colours.OuterColours(theme)
        self.has_kitty_keys = False
        self.focused = True
        self.on_input: Callable[[list[Token]], None] = lambda tokens: None
        self.on_answers: Callable[[], None] = lambda: None
        self.on_hang_up: Callable[[], None] = lambda: None
        self._loop = asyncio.get_running_loop()
        self._tokenizer = Tokenizer()
        self._timer: asyncio.TimerHandle | None = None
        self._modes = Modes()
        self._shape = 0
        self._fd = -1

    def __enter__(self) -> "OuterTerminal":
        try:  # a description of our own, so that the shell that started us never finds its input non-blocking
            self._fd = os.open(os.ttyname(0), os.O_RDWR | os.O_NOCTTY)
        except OSError:  # after `su`, the device belongs to someone else
            self._fd = os.dup(0)
        self._output = WriteBuffer(self._fd)
        self._saved = termios.tcgetattr(self._fd)
        self._take_early_keys()
        self._watchdog = Watchdog(_WATCHDOG, _NO_KITTY_KEYS + _LEAVE, stdout=1)
        self._loop.add_reader(self._fd, self._read)
        self.write(_ENTER + (colours.QUESTIONS + "\x1b[?u" if os.environ.get("TERM") != "linux" else ""))
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.remove_reader(self._fd)
        self.write((_NO_KITTY_KEYS if self.has_kitty_keys else "") + _LEAVE)
        self._output.close(patience=1)
        with suppress(OSError, termios.error):  # it may have hung up
            os.set_blocking(self._fd, True)
            termios.tcflush(self._fd, termios.TCIFLUSH)
            termios.tcsetattr(self._fd, termios.TCSANOW, self._saved)
        os.close(self._fd)
        self._fd = -1
        self._watchdog.cancel()

    @property
    def size(self) -> tuple[int, int]:
        try:
            columns, rows = os.get_terminal_size(self._fd)
        except OSError:
            columns = rows = 0
        return columns or 80, rows or 24

    @property
    def congested(self) -> bool:
        """Whether it has yet to take the last frame, as over a slow connection."""
        return bool(self._output)

    def write(self, text: str) -> None:
        self._output.put(text.encode(errors="replace"))

    def draw(self, frame: str, cursor: Cursor | None, resting: tuple[int, int] | None = None) -> None:
        """Write a frame, and leave the cursor showing, or hidden where an input method should appear."""
        if len(frame) > 400:
            frame = f"\x1b[?2026h\x1b[?25l{frame}\x1b[?2026l"
        if place := cursor or resting:
            frame += f"\x1b[{place[1] + 1};{place[0] + 1}H"
        if cursor and cursor.shape != self._shape:
            self._shape = cursor.shape
            frame += f"\x1b[{cursor.shape} q"
        self.write(frame + ("\x1b[?25h" if cursor else "\x1b[?25l"))

    def set_modes(self, modes: Modes) -> None:
        modes = modes if self.has_kitty_keys else modes._replace(kitty_flags=0)
        before, self._modes = self._modes, modes
        if modes.mouse != before.mouse:
            self.write(_MOUSE_OFF + (f"\x1b[?1000h\x1b[?{modes.mouse}h\x1b[?1006h" if modes.mouse else ""))
        if modes.cursor_keys != before.cursor_keys:
            self.write("\x1b[?1h" if modes.cursor_keys else "\x1b[?1l")
        if modes.keypad != before.keypad:
            self.write("\x1b=" if modes.keypad else "\x1b>")
        if modes.kitty_flags != before.kitty_flags:
            self.write(f"\x1b[={modes.kitty_flags};1u")
        if modes.other_keys != before.other_keys:
            self.write("\x1b[>4;2m" if modes.other_keys else "\x1b[>4m")

    def _take_early_keys(self) -> None:
        """Go raw without dropping what was typed while we started. The line discipline made each Enter a line feed."""
        tty.setraw(self._fd, termios.TCSANOW)
        os.set_blocking(self._fd, False)
        with suppress(OSError):
            early = os.read(self._fd, 1 << 16).replace(b"\n", b"\r")
            self._loop.call_soon(self._take, early)

    def _read(self) -> None:
        try:
            data = os.read(self._fd, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if data:
            self._take(data)
        else:
            self._loop.remove_reader(self._fd)
            self.on_hang_up()

    def _take(self, data: bytes | None) -> None:
        """With None, the rest of an unfinished sequence has not come."""
        if self._timer:
            self._timer.cancel()
        tokens: list[Token | TerminalReply] = list(
            self._tokenizer.flush() if data is None else self._tokenizer.feed(data)
        )
        patience = self._tokenizer.patience
        self._timer = None if patience is None else self._loop.call_later(patience, self._take, None)
        for token in tokens:
            if isinstance(token, Focus):
                self.focused = token.gained
            elif isinstance(token, TerminalReply):
                self.has_kitty_keys |= token.data.endswith(b"u")
                self.colours.learn(token.data)
        if any(isinstance(token, TerminalReply) for token in tokens):
            self.on_answers()
        self.on_input([token for token in tokens if not isinstance(token, TerminalReply)])
