"""Finds the text that a model quoted, by ever looser comparisons."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

from agent.changes.text.text_file import TextFile

PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("‘’‚‛′", "'")
    | dict.fromkeys("“”„‟″", '"')
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000", " ")
    | {"…": "..."}
    | dict.fromkeys(map(chr, range(0xDC80, 0xDD00)), "\ufffd")  # a byte that is not UTF-8, as a model has seen it
)
_INSIDE_WORD = re.compile(r"(?<=\w)\w")


class Match(StrEnum):
    EXACT = "exactly"
    TRAILING_SPACE = "ignoring trailing space"
    INDENTATION = "ignoring indentation"
    PUNCTUATION = "ignoring typographic punctuation"
    SIMILARITY = "by close similarity"


class TextSpan(NamedTuple):
    """A range of `TextFile.text`."""

    start: int
    end: int
    comments: tuple[tuple[str, str], ...] = ()  # each that was misquoted, and its real wording


def plain(line: str) -> str:
    """A line without all that the loosest literal comparison ignores."""
    return (line if line.isascii() else line.translate(PLAIN_PUNCTUATION)).strip()


_LOOSE_KEYS: dict[Match, Callable[[str], str]] = {
    Match.TRAILING_SPACE: str.rstrip,
    Match.INDENTATION: str.strip,
    Match.PUNCTUATION: plain,
}


class Finder:
    """Searches one file, whose looser forms are made once."""

    def __init__(self, file: TextFile) -> None:
        self.file = file
        self._forms: dict[Match, tuple[str, list[int]]] = {}

    def places(self, old: str, whole_lines: bool = False) -> Iterator[tuple[Match, list[TextSpan]]]:
        """Each comparison that finds `old`, strictest first, with all its places, overlapping ones too."""
        text = self.file.text
        exact = [
            TextSpan(at, at + len(old)) for at in _occurrences(text, old) if not whole_lines or _starts_line(text, at)
        ]
        if exact:
            yield Match.EXACT, exact
        if old.strip():
            for match in _LOOSE_KEYS:
                if places := list(self._loose_places(match, old, whole_lines)):
                    yield match, places

    def _loose_places(self, match: Match, old: str, whole_lines: bool) -> Iterator[TextSpan]:
        key = _LOOSE_KEYS[match]
        if match not in self._forms:
            keys = [key(line) + "\n" for line in self.file.lines]
            self._forms[match] = "".join(keys), [0, *accumulate(map(len, keys))]
        text, starts = self._forms[match]
        needle = "\n".join(map(key, old.split("\n")))
        # Space that was dropped from an end of `old` still says that the line ends there.
        from_line_start = whole_lines or (old[0].isspace() and not old.startswith("\n"))
        to_line_end = old[-1].isspace() and not needle.endswith("\n")
        for start in _occurrences(text, needle):
            end = start + len(needle)
            if (from_line_start and not _starts_line(text, start)) or (to_line_end and text[end] != "\n"):
                continue
            # A quotation that starts within the indentation is left to the comparison that re-indents.
            if text[start - 1 : start].isspace() and not _starts_line(text, start) and match is Match.TRAILING_SPACE:
                continue
            if not _INSIDE_WORD.match(text, start) and not _INSIDE_WORD.match(text, end):
                yield TextSpan(self._offset(match, starts, start), self._offset(match, starts, end))

    def _offset(self, match: Match, starts: list[int], loose_offset: int) -> int:
        """From the looser form back to the file. The ends of a line take in the space that was dropped there."""
        row = bisect_right(starts, loose_offset) - 1
        column = loose_offset - starts[row]
        if column == 0:
            return self.file.starts[row]
        if loose_offset == starts[row + 1] - 1:
            return self.file.starts[row + 1] - 1
        line = self.file.lines[row]
        at = 0 if match is Match.TRAILING_SPACE else len(line) - len(line.lstrip())
        if match is Match.PUNCTUATION and "…" in line:
            column = bisect_right(list(accumulate(3 if letter == "…" else 1 for letter in line[at:])), column)
        return self.file.starts[row] + at + column


def _occurrences(text: str, needle: str) -> Iterator[int]:
    at, overlaps = text.find(needle), 0
    while at >= 0:
        yield at
        # A few overlaps prove ambiguity. Listing all of them would take quadratic time in repetitive text.
        following = text.find(needle, at + (1 if overlaps < 1000 else len(needle)))
        overlaps += following < at + len(needle)
        at = following


def _starts_line(text: str, offset: int) -> bool:
    return offset == 0 or text[offset - 1] == "\n"
