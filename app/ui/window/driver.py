"""Textual's way to the outer terminal. That is already ours, and input comes through the router."""

import asyncio
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from rich.color import Color, ColorSystem
from rich.console import Console
from textual import events
from textual.app import App
from textual.driver import Driver
from textual.geometry import Size
from textual.message import Message

from app.ui.tty.terminal import OuterTerminal

_FEWER_COLOURS: dict[str | None, ColorSystem] = {"256": ColorSystem.EIGHT_BIT, "standard": ColorSystem.STANDARD}
_OWN_STYLE = re.compile(r"\x1b\[(?!0;)[\d;]+m")  # a program's starts with 0, and stays as it is
_COLOUR = re.compile(r"(?<=[\[;])([34])8;(?:5;(\d+)|2;(\d+);(\d+);(\d+))")


def _downgraded(system: ColorSystem, found: re.Match[str]) -> str:
    colour = Color.from_ansi(int(found[2])) if found[2] else Color.from_rgb(*map(int, found.groups()[2:]))
    return ";".join(colour.downgrade(system).get_ansi_codes(foreground=found[1] == "3"))


class OuterDriver(Driver):
    def __init__(self, app: App[Any], outer: OuterTerminal, draw: Callable[[str], None]) -> None:
        super().__init__(app, size=outer.size)  # or Textual would ask our own stdout, which is no terminal
        self._post, self._outer, self._draw = app.post_message, outer, draw
        self._frame = ""
        self._rendered_for = app.console.color_system
        self._downgrade_to: ColorSystem | None = None

    def detect_colours(self) -> None:
        """A client may have fewer than the one that Textual was started for, and whose codes it has cached."""
        found = Console(force_terminal=True).color_system
        self._downgrade_to = None if found == self._rendered_for else _FEWER_COLOURS.get(found)

    def write(self, data: str) -> None:
        if not self._frame:
            asyncio.get_running_loop().call_soon(self.flush)
        self._frame += data

    def flush(self) -> None:
        frame, self._frame = self._frame, ""
        if system := self._downgrade_to:
            frame = _OWN_STYLE.sub(lambda style: _COLOUR.sub(partial(_downgraded, system), style[0]), frame)
        if frame:
            self._draw(frame)

    def send_message(self, message: Message) -> None:
        self._post(message)

    def start_application_mode(self) -> None:
        self.send_size()

    def send_size(self) -> None:
        size = Size(*self._outer.size)
        self.send_message(events.Resize(size, size))

    def disable_input(self) -> None:
        self._outer.on_input = lambda tokens: None

    def stop_application_mode(self) -> None:
        self.disable_input()
