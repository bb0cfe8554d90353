"""pynput's keyboard, made to reach every X program. Importing this connects to the display."""

from typing import Any

from pynput.keyboard import Controller, Key

__all__ = ["Key", "Keyboard"]

_SHIFT_KEYSYM = 0xFFE1


class Keyboard(Controller):  # type: ignore[misc]
    def _send_key(self, event: Any, keycode: int, shift_state: int) -> None:
        """On X, pynput sends characters as synthetic events, which programs may ignore. XTEST's are as real ones."""
        from Xlib import X
        from Xlib.display import event as events

        if shift_state & ~X.ShiftMask:  # it needs AltGr
            super()._send_key(event, keycode, shift_state)
            return
        codes = [self._display.keysym_to_keycode(_SHIFT_KEYSYM), keycode] if shift_state else [keycode]
        pressing = event is events.KeyPress
        for code in codes if pressing else reversed(codes):
            self._display.xtest_fake_input(X.KeyPress if pressing else X.KeyRelease, code)
        self._display.sync()
