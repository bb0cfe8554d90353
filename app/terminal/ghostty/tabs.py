"""Puts tabs back into text that was read off a screen, where they have become blank cells."""

import re
from codecs import BOM_UTF8
from collections import defaultdict, deque

_KEPT_BYTES = 4 << 20
_KEPT_WITHOUT_TABS = 1 << 16  # for the start of a line whose tab is yet to come
_SPARE_LINES = 2_000  # of output that left no line of its own, such as the steps of a progress bar
_STYLES = re.compile(rb"\x1b(?:\[[0-?]*[mKhl]|\]8;[^\x07\x1b]*(?:\x07|\x1b\\)|[()].)")
# After a move of the cursor, or a shell's mark, what follows is no longer the same line.
_BREAKS = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")


class Tabs:
    """Keeps the latest output as it came. The work is left until text is asked for, so a flood does not wait for it."""

    def __init__(self) -> None:
        self._pieces: deque[bytes] = deque()
        self._size = 0
        self._since_tab = _KEPT_BYTES

    def feed(self, data: bytes) -> None:
        self._pieces.append(data)
        self._size += (cost := len(data) + 40)  # what a small piece costs
        self._since_tab = 0 if b"\t" in data else self._since_tab + cost
        while self._size > (_KEPT_BYTES if self._since_tab < _KEPT_BYTES else _KEPT_WITHOUT_TABS):
            self._size -= len(self._pieces.popleft()) + 40

    def restore(self, text: str) -> str:
        """For text that reaches to the end of the output. Only blanks can change: a line is swapped for the one that
        was printed with the same other characters, and of several such, the last on the screen is the last printed."""
        if self._since_tab >= _KEPT_BYTES:
            return text
        count, shown = text.count("\n") + 1, text.encode()
        printed = self._last_lines(count)[-count:]
        whole = b"\n".join(printed)
        if _without_blanks(whole) == _without_blanks(shown):  # the usual case, which needs no work for each line
            whole = b"\n".join([line.rstrip(b" ") for line in printed]) if b" \n" in whole else whole
            return whole.decode(errors="replace")
        alike: defaultdict[bytes, list[bytes]] = defaultdict(list)
        for line in self._last_lines(count + _SPARE_LINES):
            alike[_without_blanks(line.removeprefix(BOM_UTF8))].append(line)
        alike.pop(b"", None)
        lines = shown.split(b"\n")
        for row in reversed(range(count)):
            if (twins := alike.get(_without_blanks(lines[row]))) and b"\t" in (line := twins.pop()):
                lines[row] = line.removeprefix(BOM_UTF8).rstrip(b" ")
        return b"\n".join(lines).decode(errors="replace")

    def _last_lines(self, count: int) -> list[bytes]:
        """At least that many, if they are kept."""
        pieces = []
        for piece in reversed(self._pieces):
            pieces.append(piece)
            if (count := count - piece.count(b"\n")) < -1:
                break
        output = b"".join(reversed(pieces)).replace(b"\r\r\n", b"\r\n")  # a PTY adds a return even to a CRLF
        if b"\x1b" in output:
            output = _BREAKS.sub(b"\n", _STYLES.sub(b"", output))
        return output.rstrip(b" \r\n").splitlines()


def _without_blanks(text: bytes) -> bytes:
    return text.translate(None, b" \t")
