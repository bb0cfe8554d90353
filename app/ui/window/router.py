"""Decides where each piece of input goes: raw to a program, to a mode or the menu, or to Textual."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from textual import events
from textual.errors import NoWidget
from textual.message import Message
from textual.screen import Screen

from app.terminal.ghostty.encoder import Mouse
from app.ui.terminal.modes import Mode, key_name
from app.ui.terminal.pointer import Pointer
from app.ui.terminal.view import TerminalView
from app.ui.tty.input import Focus, Paste, Token
from app.ui.tty.passthrough import for_program
from app.ui.window import actions
from app.ui.window.driver import Translator

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

_LOOK_SECONDS = 0.005
_QUIET_LOOKS, _MOST_LOOKS = 6, 100


class Router:
    def __init__(self, window: "WtermApp") -> None:
        self.mode: Mode | None = None
        self._window = window
        self._translator = Translator()
        self._pointer = Pointer()
        self._queue: deque[Token] = deque()
        self._holds = 0
        self._repeating = False  # the menu stays up after a key that is likely to be pressed again
        self._textual_has_mouse = False

    def take(self, tokens: list[Token]) -> None:
        self._queue.extend(tokens)
        with self._window._context():
            while self._queue and not self._holds:
                self._route(self._queue.popleft())

    def hold(self) -> Callable[[], None]:
        """Keep input back until the function is called, so that keys typed ahead reach what is opening."""
        self._holds += 1

        def release() -> None:
            self._holds -= 1
            asyncio.get_running_loop().call_soon(self.take, [])

        return release

    def set_mode(self, mode: Mode | None) -> None:
        before, self.mode = self.mode, mode
        if before:
            before.leave()
        for changed in filter(None, (before, mode)):
            changed.view.paint()
        self._window.status_line.update()

    def _route(self, token: Token) -> None:
        window = self._window
        if isinstance(token, Focus):
            window.draw("")
        elif isinstance(token, Mouse):
            self._mouse(token)
        elif isinstance(token, Paste):
            self._paste(token)
        elif window.menu.display:
            self._menu_key(token)
        elif not self._own_key(token):
            self._key(token)

    def _own_key(self, key: bytes) -> bool:
        window = self._window
        role, view = window.keys.role(key), window.keyboard_view
        if not role or (view and not window.in_front):  # an editor above a dialog gets every key
            return False
        if role == "leader":
            self._repeating = False
            window.menu.show(True)
            if not getattr(window.focused, "value", ""):  # half an answer would be lost
                self._put_off_request()
        elif not window.in_front:
            if not self._put_off_request():
                return False
            window.desk.focus_terminal()
        elif view and view.program.full_screen:
            return False
        else:
            window.perform(actions.switch_to_agent)
        return True

    def _put_off_request(self) -> bool:
        dialog = self._window.screen
        if stepped := not self._window.in_front and hasattr(dialog, "step_aside") and dialog.step_aside():
            self._await_closing(dialog, self.hold())
        return bool(stepped)

    def _key(self, key: bytes) -> None:
        window = self._window
        if self.mode and window.in_front:
            self._mode_keys(self.mode, self._translator.keys(key))
        elif view := window.keyboard_view:
            typed = [for_program(view.program, key)]
            # What arrived together leaves together: programs tell Esc from a sequence by the gap after it.
            while self._queue and isinstance(more := self._queue[0], bytes) and not window.keys.role(more):
                typed.append(for_program(view.program, more))
                self._queue.popleft()
            view.type(b"".join(typed))
        else:
            self._textual_keys(self._translator.keys(key))

    def _textual_keys(self, keys: list[events.Key]) -> None:
        window = self._window
        for number, key in enumerate(keys):
            self._to_textual(key)
            answers = key.key in ("y", "n") and not hasattr(window.focused, "insert_text_at_cursor")
            if not window.in_front and (answers or key.key in ("enter", "escape", "ctrl+c")):
                self._put_back(keys[number + 1 :])
                self._await_closing(window.screen, self.hold())
                return

    def _await_closing(self, dialog: Screen[Any], release: Callable[[], None], looks: int = 0, quiet: int = 0) -> None:
        """What follows a key that may close a dialog is probably meant for what lies under it.

        Looks are counted, not timed: on a busy machine the clock runs on while the dialog gets no turn.
        """
        window = self._window
        busy = any(node.message_queue_size for node in (window, *dialog.walk_children(with_self=True)))
        if dialog not in window.screen_stack or looks >= _MOST_LOOKS or quiet >= _QUIET_LOOKS:
            window.call_later(release)
        else:
            again = (dialog, release, looks + 1, 0 if busy else quiet + 1)
            asyncio.get_running_loop().call_later(_LOOK_SECONDS, self._await_closing, *again)

    def _mode_keys(self, mode: Mode, keys: list[events.Key]) -> None:
        for number, key in enumerate(keys):
            if not mode.press(key):
                self.set_mode(None)
                self._put_back(keys[number + 1 :])
                return
        mode.view.paint()
        self._window.status_line.update()

    def _menu_key(self, token: bytes) -> None:
        window = self._window
        if not (keys := self._translator.keys(token)):
            return
        action, role = actions.for_key(key_name(keys[0])), window.keys.role(token)
        if not window.in_front and role != "leader":
            window.menu.show(False)
            if keys[0].key not in ("escape", "ctrl+c"):
                window.notify(f"Close this first: {window.settings.keys.leader} does nothing here.", markup=False)
            return
        if self._repeating and not (action and action.repeats):
            window.menu.show(False)
            if keys[0].key not in ("escape", "enter"):
                self._queue.appendleft(token)
            return
        self._put_back(keys[1:])
        self._repeating = bool(action and action.repeats)
        window.menu.show(self._repeating, brief=True)
        if role == "leader":
            self._key(token)
        elif role == "agent":
            window.perform(actions.switch_to_agent)
        elif action:
            window.perform(action.runs[key_name(keys[0])])
        elif keys[0].key not in ("escape", "ctrl+c"):
            window.status_line.flash(f"{key_name(keys[0])} does nothing after {window.settings.keys.leader}.")

    def _put_back(self, keys: list[events.Key]) -> None:
        """The rest of a run of text, whose start was a command to us."""
        if keys:
            self._queue.appendleft("".join(key.character or "" for key in keys).encode())

    def _paste(self, paste: Paste) -> None:
        self._window.menu.show(False)
        text = paste.data.decode(errors="replace")
        if self.mode and self._window.in_front:
            if self.mode.takes_text:
                self._mode_keys(self.mode, self._translator.keys(" ".join(text[:200].split()).encode()))
        elif view := self._window.keyboard_view:
            view.type(for_program(view.program, paste))
        else:
            self._to_textual(events.Paste(text))

    def _mouse(self, mouse: Mouse) -> None:
        window, view = self._window, self._pointer.dragging
        pressed = mouse.button in (1, 2, 3) and not mouse.moved and not mouse.released
        if pressed or not (view and view.is_attached):
            try:
                under = window.screen.get_widget_at(mouse.column, mouse.row)[0]
            except NoWidget:
                under = None
            view = under if isinstance(under, TerminalView) and (pressed or not self._textual_has_mouse) else None
        if pressed or mouse.released:
            self._textual_has_mouse = pressed and not view
        if view:
            had_focus = view is window.keyboard_view
            if pressed:
                window.menu.show(False)
                window.clicked(view)
            self._pointer.handle(view, mouse, had_focus)
        elif event := self._translator.mouse(mouse):
            self._to_textual(event)

    def _to_textual(self, event: Message) -> None:
        if driver := self._window._driver:
            driver.process_message(event)
