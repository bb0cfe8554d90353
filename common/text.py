"""Text that is fit to show: made safe, shortened, or counted in words."""

import re
from collections.abc import Callable, Sequence

_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# `clean` sees this far past each cut, so that no cut leaves it half a secret to miss.
_MARGIN = 10_000


def visible(text: str) -> str:
    """Spell out control and direction characters, and undecodable bytes. Tabs and line feeds stay."""
    return _HIDDEN.sub(_spelling, text)


def encodable(text: str) -> str:
    """Replace what UTF-8 cannot carry, so that the text can be stored and sent."""
    return text.encode(errors="replace").decode()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("ch") else "s")


def size_of(size: int) -> str:
    if size >= 999_500_000:
        return f"{size / 1e9:.3g} GB"
    return f"{size / 1e6:.3g} MB" if size >= 999_500 else f"{size / 1e3:.3g} kB" if size >= 1000 else f"{size} bytes"


def _spelling(found: re.Match[str]) -> str:
    code = ord(found[0])
    if 0xDC80 <= code <= 0xDCFF:  # a byte that surrogateescape carried
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def shortened(
    text: str, limit: int, *, clean: Callable[[str], str] = str, hint: Callable[[int], str] | None = None
) -> str:
    """At most `limit` characters of the text, and a line that says how many were left out between them.

    `clean` is applied to what is kept. `hint` gets the offset of the gap, and says how to read it.
    """
    if len(text) <= limit:
        return clean(text)
    head_size = limit // 3  # the end of an output says more than its start
    tail_size = max(1, limit - head_size)
    head = clean(text[: head_size + _MARGIN])[:head_size]
    tail = clean(text[-tail_size - _MARGIN :])[-tail_size:]
    # Lines stay whole, unless that would cost half of what is kept.
    head = head[: head.rfind("\n", len(head) // 2) + 1] or head
    tail = tail[tail.find("\n", 0, len(tail) // 2) + 1 :]
    gap = f"{len(text) - len(head) - len(tail):,} characters left out" + (f". {hint(len(head))}" if hint else "")
    return "\n".join([head.removesuffix("\n"), f"[… {gap} …]", tail])


def at_most(lines: Sequence[str], limit: int) -> str:
    rest = [f"… and {len(lines) - limit:,} more"] if len(lines) > limit else []
    return "\n".join([*lines[:limit], *rest])
