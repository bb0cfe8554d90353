"""All that wterm uses of Textual's and Rich's private names. A test fails when one of them moves."""

from codecs import getincrementaldecoder
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from rich.style import Style
from textual import events
from textual._wrap import compute_wrap_offsets
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.message import Message
from textual.screen import ModalScreen, Screen

from app.terminal.ghostty.encoder import Mouse
from app.ui.tty.own_keys import simplified

Result = TypeVar("Result")


def app_context(app: App[Any]) -> AbstractContextManager[None]:
    """For code that Textual did not call, and that touches widgets."""
    return app._context()


def paints_over_widgets(app: App[Any]) -> bool:
    """Whether a notification is showing, or a repaint is being held back."""
    return bool(app._notifications or app._batch_count)


def wrap_offsets(line: str, width: int) -> list[int]:
    """Where a line breaks. Unlike Rich's wrapping, this keeps every space, so a cursor can be placed."""
    return compute_wrap_offsets(line, width, tab_size=1)


def with_escape_codes(style: Style, sgr: str) -> Style:
    """Textual writes these codes as they are, so curly underlines and true colour survive."""
    style = style.copy()
    style._ansi = sgr
    return style


class ResilientApp(App[None], inherit_bindings=False):
    """Textual would end the application for an exception in any widget."""

    def widget_failed(self, error: Exception) -> None:
        raise NotImplementedError

    def _handle_exception(self, error: Exception) -> None:
        self.widget_failed(error)

    async def _dispatch_message(self, message: Message) -> None:
        try:
            await super()._dispatch_message(message)
        except Exception as error:
            self.widget_failed(error)


class ResilientScreen(Screen[None], inherit_bindings=False):
    """Textual would stop serving a screen after an exception."""

    async def _dispatch_message(self, message: Message) -> None:
        try:
            await super()._dispatch_message(message)
        except Exception as error:
            self.app._handle_exception(error)


class MouseFilterScreen(ModalScreen[Result]):
    """Textual passes a mouse event to a widget without showing it to the screen first."""

    def takes_mouse(self) -> bool:
        return True

    def _forward_event(self, event: events.Event) -> None:
        if self.takes_mouse() or not isinstance(event, events.MouseEvent):
            super()._forward_event(event)


class InputParser:
    """Textual's events for the outer terminal's input. Sequences arrive whole, so Esc needs no waiting for."""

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
