"""Textual's way to the host. The host terminal is already ours, and input comes through the router."""

from codecs import getincrementaldecoder
from typing import TYPE_CHECKING, cast

from textual import events
from textual._xterm_parser import XTermParser
from textual.driver import Driver
from textual.geometry import Size
from textual.message import Message

from app.terminal.ghostty.encoder import Mouse
from app.ui.tty.own_keys import simplified

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp


class HostDriver(Driver):
    _frame = ""

    @property
    def _window(self) -> "WtermApp":
        return cast("WtermApp", self._app)

    def write(self, data: str) -> None:
        if not self._frame:
            self._loop.call_soon(self.flush)
        self._frame += data

    def flush(self) -> None:
        frame, self._frame = self._frame, ""
        if frame:
            self._window.draw(frame)

    def send_message(self, message: Message) -> None:
        self._app.post_message(message)

    def start_application_mode(self) -> None:
        self.send_size()

    def send_size(self) -> None:
        size = Size(*self._window.host.size)
        self.send_message(events.Resize(size, size))

    def disable_input(self) -> None:
        self._window.host.on_input = lambda tokens: None

    def stop_application_mode(self) -> None:
        self.disable_input()


class Translator:
    """Textual's events for the host's input. Sequences arrive whole, so Esc needs no waiting for."""

    def __init__(self) -> None:
        self._parser = XTermParser()
        self._decoder = getincrementaldecoder("utf-8")("replace")

    def keys(self, token: bytes) -> list[events.Key]:
        text, lookup = self._decoder.decode(simplified(token)), self._parser._sequence_to_key_events
        if text == "\x1b":
            return [events.Key("escape", text)]
        if not text.startswith("\x1b"):
            return [key for character in text for key in lookup(character)]
        keys = list(lookup(text))
        if not keys and len(text) == 2:
            keys = [
                events.Key(key.key if "alt+" in key.key else f"alt+{key.key}", None) for key in lookup(text[1], True)
            ]
        return [key for key in keys if key.key != "<ignore>"]

    def mouse(self, mouse: Mouse) -> Message | None:
        ending = "m" if mouse.released else "M"
        return self._parser.parse_mouse_code(f"\x1b[<{mouse.code};{mouse.column + 1};{mouse.row + 1}{ending}")
