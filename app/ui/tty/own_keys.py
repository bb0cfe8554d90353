"""Knows our two keys, in whichever encoding a program has had the outer terminal send them."""

import re
from typing import Literal

from app.terminal.ghostty.encoder import encode_key
from app.terminal.ghostty.screen import Screen
from app.terminal.settings import KeySettings
from common.errors import WtermError

_KITTY = re.compile(rb"\x1b\[(\d+)(?::\d*)?(?::(\d+))?(?:;(\d*)(?::(\d))?(?:;[\d:]*)?)?([u~A-HP-S])")
_XTERM = re.compile(rb"\x1b\[27;(\d+);(\d+)~")
_LOCKS = 64 | 128
_MODIFIER_KEYS = range(57441, 57455)


def simplified(key: bytes) -> bytes:
    """Without the details of the kitty and xterm protocols. Empty for a release, or a modifier by itself."""
    if found := _XTERM.fullmatch(key):
        return b"\x1b[%s;%su" % (found[2], found[1])
    if not (found := _KITTY.fullmatch(key)):
        return key
    code, latin, modifiers, event, final = found.groups()
    if event == b"3" or (len(code) == 5 and int(code) in _MODIFIER_KEYS):
        return b""
    held = int((modifiers or b"1")[:4]) - 1 & ~_LOCKS
    if held:
        return b"\x1b[%s;%d%s" % (latin if latin and held & 4 else code, held + 1, final)
    return b"\x1b[" + (code if final in b"u~" else b"") + final


class OwnKeys:
    def __init__(self, settings: KeySettings) -> None:
        """Raises WtermError for a key that cannot serve."""
        self._roles: dict[bytes, Literal["agent", "leader"]] = {}
        legacy, kitty = Screen(2, 1, 0), Screen(2, 1, 0)
        kitty.feed(b"\x1b[>1u")
        for role in ("agent", "leader"):
            name = getattr(settings, role)
            try:
                encodings = [simplified(encode_key(screen, name)) for screen in (legacy, kitty)]
            except WtermError as error:
                raise WtermError(f"keys.{role}: {error}") from None
            if not re.match(rb"[\x00-\x1f]", encodings[0]) or encodings[0] in (b"\r", b"\t", b"\x1b"):
                raise WtermError(f"keys.{role}: {name!r} is needed for typing. Choose a key with ctrl or alt.")
            if encodings[0] in self._roles:
                raise WtermError(f"keys.agent and keys.leader are both {name!r}.")
            self._roles |= dict.fromkeys(encodings, role)

    def role(self, key: bytes) -> Literal["agent", "leader"] | None:
        return self._roles.get(simplified(key) if len(key) > 3 else key)
