"""Textual's way to the outer terminal. That is already ours, and input comes through the router."""

import asyncio
from collections.abc import Callable
from typing import Any

from textual import events
from textual.app import App
from textual.driver import Driver
from textual.geometry import Size
from textual.message import Message

from app.ui.tty.terminal import OuterTerminal


class OuterDriver(Driver):
    def __init__(self, app: App[Any], outer: OuterTerminal, draw: Callable[[str], None]) -> None:
        super().__init__(app)
        self._post, self._outer, self._draw = app.post_message, outer, draw
        self._frame = ""

    def write(self, data: str) -> None:
        if not self._frame:
            asyncio.get_running_loop().call_soon(self.flush)
        self._frame += data

    def flush(self) -> None:
        frame, self._frame = self._frame, ""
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
