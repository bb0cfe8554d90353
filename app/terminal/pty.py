"""A process in a pseudo-terminal, read and written from the event loop."""

import asyncio
import os
import shutil
import signal
import termios
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from ptyprocess import PtyProcess

from app.terminal.write_buffer import WriteBuffer
from common.errors import WtermError

PIECE_BYTES = 4096
_READ_SECONDS = 0.001  # the longest that one flood keeps the loop from keys and other panes
_FLOOD_BYTES = 2048  # in one turn of the loop
_BACKGROUND_REST_SECONDS = 0.03
_ATTENTION_SECONDS = 0.5  # how long the others give way after a watched program has written
_IUTF8 = 0x4000  # the same on Linux and macOS; termios names it only from Python 3.13


class Pty:
    _watched_output_at: ClassVar[float] = 0.0

    def __init__(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        size: tuple[int, int],
        on_piece: Callable[[bytes], None],
        on_output: Callable[[], None],
        on_exit: Callable[[int], None],
    ) -> None:
        """`on_piece` gets each piece as it is read, and `on_output` follows the last of a batch."""
        self._loop = asyncio.get_running_loop()
        self._process = _spawn(argv, cwd, env, size)
        self.pid: int = self._process.pid
        self.fd: int = self._process.fd
        self._on_piece, self._on_output, self._on_exit = on_piece, on_output, on_exit
        self.input = WriteBuffer(self.fd)
        self.background = False  # nobody is watching, so its floods give way to everything else
        self.flooding = False  # the last batch was large, so more is likely to follow
        os.set_blocking(self.fd, False)
        os.set_inheritable(self.fd, False)
        self._loop.add_reader(self.fd, self._readable)
        threading.Thread(target=self._reap, name=f"wait-{self.pid}", daemon=True).start()

    def resize(self, columns: int, rows: int) -> None:
        if self.fd >= 0:
            with suppress(OSError):
                self._process.setwinsize(rows, columns)

    @property
    def foreground_group(self) -> int | None:
        try:
            return group if (group := os.tcgetpgrp(self.fd)) > 0 else None
        except OSError:
            return None

    def close(self) -> None:
        """Hang up, as a terminal does when its window closes."""
        if self.fd >= 0:
            self._loop.remove_reader(self.fd)
            self.input.close()
            self._process.fileobj.close()
            self.fd = -1

    def _resume(self) -> None:
        if self.fd >= 0:
            self._loop.add_reader(self.fd, self._readable)

    def _readable(self) -> None:
        self._read(0 if self.background else _READ_SECONDS)
        if not self.background:
            Pty._watched_output_at = time.monotonic()
        elif self.flooding and self.fd >= 0 and time.monotonic() < Pty._watched_output_at + _ATTENTION_SECONDS:
            self._loop.remove_reader(self.fd)
            self._loop.call_later(_BACKGROUND_REST_SECONDS, self._resume)

    def _read(self, seconds: float) -> None:
        """A PTY holds only a few pieces. Parsing each at once lets the program write the next meanwhile."""
        size, deadline = 0, time.monotonic() + seconds
        while self.fd >= 0 and (piece := self._next_piece()):
            self._on_piece(piece)
            size += len(piece)
            if time.monotonic() >= deadline:
                break
        if size:
            self.flooding = size >= _FLOOD_BYTES
            self._on_output()

    def _next_piece(self) -> bytes:
        try:
            piece = os.read(self.fd, PIECE_BYTES)
        except BlockingIOError:
            return b""
        except OSError:  # once nobody holds the other end, Linux says EIO where macOS reads nothing
            piece = b""
        if not piece:
            self._loop.remove_reader(self.fd)
        return piece

    def _reap(self) -> None:
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._exited, code if code >= 0 else 128 - code)

    def _exited(self, status: int) -> None:
        self._read(0.25)  # what it wrote last; bounded, since a child may still be writing
        self._on_exit(status)


def _spawn(argv: Sequence[str], cwd: str, env: Mapping[str, str], size: tuple[int, int]) -> PtyProcess:
    if not Path(cwd).is_dir():
        raise WtermError(f"{cwd} is not a folder.")
    name = str(Path(cwd, argv[0]).absolute()) if os.sep in argv[0] else argv[0]
    if not (path := shutil.which(name, path=env.get("PATH"))):
        raise WtermError(f"{argv[0]} was not found, or is not executable.")
    if any("\0" in word for word in (*argv, *env, *env.values())) or any("=" in key or not key for key in env):
        raise WtermError("A command and its environment cannot hold a NUL character or a malformed name.")

    def prepare() -> None:
        # Python ignores SIGPIPE, and a program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        modes = termios.tcgetattr(0)
        modes[0] |= _IUTF8
        termios.tcsetattr(0, termios.TCSANOW, modes)
        os.chdir(cwd)  # ptyprocess's own chdir would, on failure, go on running our code in the child

    try:
        process = PtyProcess.spawn([path, *argv[1:]], env=dict(env), preexec_fn=prepare, dimensions=size[::-1])
    except OSError as error:
        raise WtermError(f"{argv[0]} could not start: {error}") from None
    process.closed = True  # or its finaliser would sleep, and signal a process that we reap ourselves
    return process
