"""Keys, pastes and mouse reports as bytes, in the form that the program on a screen has asked for."""

import re
from typing import NamedTuple

from app.terminal.ghostty.library import ffi, handle, lib, sized
from app.terminal.ghostty.screen import CELL_PIXELS, Screen
from common.errors import WtermError

_MODIFIERS = {"shift": 1, "ctrl": 2, "control": 2, "alt": 4, "meta": 4, "option": 4, "super": 8}
_NAMED = {
    **{name: name.upper() for name in ("enter", "tab", "escape", "backspace", "delete", "insert", "home", "end")},
    **{name: f"ARROW_{name.upper()}" for name in ("up", "down", "left", "right")},
    **{f"f{number}": f"F{number}" for number in range(1, 26)},
    "return": "ENTER",
    "esc": "ESCAPE",
    "del": "DELETE",
    "pageup": "PAGE_UP",
    "pagedown": "PAGE_DOWN",
}
_CONTROL_KEYS = {"[": "\x1b", "i": "\t", "m": "\r"}  # Ghostty would tell these from Esc, Tab and Enter
# As in xterm: none of these may end a paste early, or reach the line discipline.
_UNSAFE_IN_PASTE = re.compile(rb"[\x00\x03-\x05\x08\x0f\x11-\x13\x15-\x17\x1a-\x1c\x7f]")


class Mouse(NamedTuple):
    """A mouse report. `code` is xterm's: the button, +4 shift, +8 alt, +16 ctrl, +32 motion, +64 wheel."""

    code: int
    column: int
    row: int
    released: bool = False

    @property
    def button(self) -> int:
        """1 to 3 are left, middle and right, 4 to 7 the wheel; 0 is none."""
        low = self.code & 3
        return low + 8 if self.code & 128 else low + 4 if self.code & 64 else (low + 1) % 4

    @property
    def moved(self) -> bool:
        return bool(self.code & 32)

    @property
    def shift(self) -> bool:
        return bool(self.code & 4)


def encode_key(screen: Screen, name: str) -> bytes:
    """A key such as `enter`, `ctrl+c` or `shift+f5`."""
    *held, key = re.split(r"(?<=.)\+(?=.)", name)
    held = [word.lower() for word in held]
    key = " " if key.lower() == "space" else key
    named = _NAMED.get(re.sub("[_ -]", "", key.lower()))
    if not (named or (len(key) == 1 and key.isprintable())) or not _MODIFIERS.keys() >= set(held):
        raise WtermError(f"Unknown key {name!r}. Keys are named like enter, escape, up, pagedown, f5 and ctrl+c.")
    modifiers = sum({_MODIFIERS[word] for word in held})
    if modifiers == _MODIFIERS["ctrl"] and key.lower() in _CONTROL_KEYS and not screen.kitty_flags:
        return _CONTROL_KEYS[key.lower()].encode()
    event, encoder = handle("key_event", "GhosttyKeyEvent"), handle("key_encoder", "GhosttyKeyEncoder")
    lib.ghostty_key_encoder_setopt_from_terminal(encoder, screen.core)
    as_alt = ffi.new("int*", lib.GHOSTTY_OPTION_AS_ALT_TRUE)
    lib.ghostty_key_encoder_setopt(encoder, lib.GHOSTTY_KEY_ENCODER_OPT_MACOS_OPTION_AS_ALT, as_alt)
    lib.ghostty_key_event_set_action(event, lib.GHOSTTY_KEY_ACTION_PRESS)
    lib.ghostty_key_event_set_mods(event, modifiers)
    typed = (key.upper() if "shift" in held else key.lower() if modifiers & 2 else key).encode()
    if named:
        lib.ghostty_key_event_set_key(event, getattr(lib, f"GHOSTTY_KEY_{named}"))
    else:
        lib.ghostty_key_event_set_utf8(event, typed, len(typed))
        lib.ghostty_key_event_set_unshifted_codepoint(event, ord(key.lower()[0]))
    out, length = ffi.new("char[128]"), ffi.new("size_t*")
    lib.ghostty_key_encoder_encode(encoder, event, out, len(out), length)
    return bytes(ffi.buffer(out, length[0]))


def encode_paste(screen: Screen, data: bytes) -> bytes:
    data = _UNSAFE_IN_PASTE.sub(b" ", data)
    if screen.mode(2004):
        return b"\x1b[200~" + data + b"\x1b[201~"
    return data.replace(b"\r\n", b"\r").replace(b"\n", b"\r")


def encode_mouse(screen: Screen, mouse: Mouse) -> bytes:
    """Empty where the program has not asked for this kind of report."""
    event, encoder = handle("mouse_event", "GhosttyMouseEvent"), handle("mouse_encoder", "GhosttyMouseEncoder")
    (columns, rows), (width, height) = screen.size, CELL_PIXELS
    size = sized("GhosttyMouseEncoderSize", screen_width=columns * width, screen_height=rows * height)
    size.cell_width, size.cell_height = width, height
    lib.ghostty_mouse_encoder_setopt_from_terminal(encoder, screen.core)
    lib.ghostty_mouse_encoder_setopt(encoder, lib.GHOSTTY_MOUSE_ENCODER_OPT_SIZE, size)
    lib.ghostty_mouse_event_set_action(event, 2 if mouse.moved else int(mouse.released))
    if mouse.button:
        lib.ghostty_mouse_event_set_button(event, {2: 3, 3: 2}.get(mouse.button, mouse.button))
    lib.ghostty_mouse_event_set_mods(event, mouse.shift | (mouse.code & 16) >> 3 | (mouse.code & 8) >> 1)
    column, row = min(max(mouse.column, 0), columns - 1), min(max(mouse.row, 0), rows - 1)
    lib.ghostty_mouse_event_set_position(event, (column * width, row * height))
    out, length = ffi.new("char[64]"), ffi.new("size_t*")
    lib.ghostty_mouse_encoder_encode(encoder, event, out, len(out), length)
    return bytes(ffi.buffer(out, length[0]))
