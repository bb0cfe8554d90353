"""Long texts and lists, cut down. The UI imports this too."""

from collections.abc import Callable, Sequence

# `clean` sees this far past each cut, so that no cut leaves it half a secret to miss.
_MARGIN = 10_000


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
