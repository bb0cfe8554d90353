"""An error in the panel or a dialog closes that part, and never a shell."""

import asyncio
import os
import time
import traceback
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from textual.dom import DOMNode
from textual.screen import Screen

from app.ui.window.labels import shortened_path
from common.errors import WtermError
from common.folders import private, state_dir

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

_MOST_LOG_BYTES = 1 << 20


class Containment:
    def __init__(self, window: "WtermApp") -> None:
        self._window = window
        self._last: tuple[str, float] = ("", 0.0)

    def loop_error(self, _: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """asyncio would print these over the screen."""
        if isinstance(error := context.get("exception"), Exception):
            self.report(error)

    def report(self, error: BaseException) -> None:
        window, message = self._window, str(error)
        if not isinstance(error, WtermError):
            message = f"{type(error).__name__}: {message[:200]}\nYour shells are safe. See {_log(error)}"
        repeated = message == self._last[0] and time.monotonic() < self._last[1] + 10
        self._last = message, time.monotonic()
        if not window.is_running:
            return
        if isinstance(error, WtermError) and len(message) < window.size.width - 2:
            window.status_line.flash(message)
        elif not repeated:
            window.warn(message)

    def contain(self, error: Exception) -> None:
        """For one that Textual caught: the widget that it came from no longer answers, or cannot be drawn."""
        cause = getattr(error, "error", error)  # a worker's own
        self.report(cause)
        window = self._window
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        nodes = [node for frame in frames if isinstance(node := frame.f_locals.get("self"), DOMNode)]
        family = [ancestor for node in nodes for ancestor in node.ancestors_with_self]
        if window.side in family:
            window.call_later(window.side.discard)
        elif screen := next((node for node in family if isinstance(node, Screen) and node is not window.main), None):
            window.call_later(self._close, screen)

    def _close(self, screen: Screen[Any]) -> None:
        while screen in self._window.screen_stack[1:]:
            self._window.pop_screen()


def _log(error: BaseException) -> str:
    path = state_dir() / "window.log"
    with suppress(OSError):
        private(path.parent)
        full = path.exists() and path.stat().st_size > _MOST_LOG_BYTES
        handle = os.open(path, os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if full else os.O_APPEND), 0o600)
        with os.fdopen(handle, "w", errors="replace") as log:
            log.write(f"{time.ctime()}\n{''.join(traceback.format_exception(error))}\n")
    return shortened_path(str(path))
