"""Puts tabs back into text that was read off a screen, where they have become blank cells."""

import re
from collections import defaultdict

_KEPT_BYTES = 4 << 20
_SPARE_LINES = 2_000  # of output that left no line of its own, such as the steps of a progress bar
_STYLES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\]8;[^\x07\x1b]*(?:\x07|\x1b\\)|[()].)")
_MARKS = re.compile(r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")  # a shell's, between a command's output and the prompt


class Tabs:
    """Keeps the latest output as it came. The work is left until text is asked for, so a flood pays only for a copy."""

    def __init__(self) -> None:
        self._output = bytearray()

    def feed(self, data: bytes) -> None:
        self._output += data
        del self._output[:-_KEPT_BYTES]

    def restore(self, text: str) -> str:
        """For text that reaches to the end of the output. Only blanks can change: a line is swapped for the one that
        was printed with the same other characters, and of several such, the last on the screen is the last printed."""
        if b"\t" not in self._output:
            return text
        output = self._last_lines(text.count("\n") + _SPARE_LINES, len(text))
        if "\t" not in output:
            return text
        if "\x1b" in output:
            output = _MARKS.sub("\n", _STYLES.sub("", output))
        output = output.replace("\r\n", "\n").replace("\r", "\n")
        keys, printed_keys, printed = _without_blanks(text), _without_blanks(output), output.split("\n")
        lines = text.split("\n")
        alike: defaultdict[str, list[str]] = defaultdict(list)
        for key, line in zip(printed_keys, printed, strict=True):
            alike[key].append(line)
        alike.pop("", None)
        for row in reversed(range(len(lines))):
            if (twins := alike.get(keys[row])) and "\t" in (line := twins.pop()):
                lines[row] = line.removeprefix("\ufeff").rstrip(" ")
        return "\n".join(lines)

    def _last_lines(self, count: int, size: int) -> str:
        """At least that many, if they are kept."""
        size += count
        while size < len(self._output) and self._output.count(b"\n", -size) <= count:
            size += size // 2
        return self._output[-size:].decode(errors="replace")


def _without_blanks(text: str) -> list[str]:
    return text.replace(" ", "").replace("\t", "").replace("\ufeff", "").split("\n")
