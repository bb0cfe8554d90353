"""Text that is fit to show: what files, programs and models wrote, made safe, and counts in words."""

import re

_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Spell out control and direction characters, and undecodable bytes. Tabs and line feeds stay."""
    return _HIDDEN.sub(_spelling, text)


def encodable(text: str) -> str:
    """Replace what UTF-8 cannot carry, so that the text can be stored and sent."""
    return text.encode(errors="replace").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")


def _spelling(found: re.Match[str]) -> str:
    code = ord(found[0])
    if 0xDC80 <= code <= 0xDCFF:  # a byte that surrogateescape carried
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
