"""A file as text with plain line feeds, which takes changes back into its own bytes."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from agent.changes.text.indentation import step_of
from agent.protocol.changes import EditError
from agent.protocol.diffs import differences, is_binary, split_lines

_UNDECODED = re.compile("[\udc80-\udcff]")
_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")
_WIDE_MARKS = {
    "UTF-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # first, since one of them starts like UTF-16's
    "UTF-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


class Splice(NamedTuple):
    """New text for a range of `TextFile.text`."""

    start: int
    end: int
    text: str


def encode(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise EditError(f"The new text holds half of a surrogate pair, {text[error.start]!a}.") from None


class TextFile:
    """In `text` there is no BOM, and every line, the last too, ends in one line feed."""

    def __init__(self, name: str, content: bytes) -> None:
        refuse_other_than_text(name, content)
        self.name = name
        self.bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
        raw = content[len(self.bom) :].decode(errors="surrogateescape")
        self._old_mac = "\r" in raw and "\n" not in raw
        raw, length = raw.replace("\r", "\n") if self._old_mac else raw, len(raw)
        self.unterminated = bool(raw) and not raw.endswith("\n")
        if self.unterminated:
            raw += "\r\n" if raw.endswith("\r") or raw[: raw.rfind("\n") + 1].endswith("\r\n") else "\n"
        self._padding = len(raw) - length
        self._raw = raw
        self.text = raw.replace("\r\n", "\n")

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    @cached_property
    def starts(self) -> list[int]:
        """The offset of each line, and then of the end."""
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def indent_step(self) -> str:
        return step_of(self.lines[:5000])

    def as_in_text(self, quotation: str) -> str:
        quotation = quotation.removeprefix("\ufeff" if self.bom else "").replace("\r\n", "\n")
        return quotation.replace("\r", "\n") if self._old_mac else quotation

    @cached_property
    def is_utf8(self) -> bool:
        return not _UNDECODED.search(self.text)

    def line_at(self, offset: int) -> int:
        """From 0."""
        return bisect_right(self.starts, offset) - 1

    def spliced(self, splices: Sequence[Splice]) -> bytes:
        """The file's bytes after changes that are in order and do not overlap."""
        self._refuse_second_encoding("".join(splice.text for splice in splices))
        pieces, done = [], 0
        for splice in splices:
            pieces += [self._raw[done : self._raw_offset(splice.start)], self._with_endings(splice)]
            done = self._raw_offset(splice.end)
        raw = "".join([*pieces, self._raw[done:]])
        if self.unterminated and done < len(self._raw):
            raw = raw[: -self._padding]
        elif self.unterminated and raw.endswith("\n"):
            raw = raw[:-1].removesuffix("\r")
        return self.bom + encode(raw.replace("\n", "\r") if self._old_mac else raw)

    def rewritten(self, text: str) -> bytes:
        """The bytes for a whole new text, in which the lines that stay keep theirs."""
        text = text.removeprefix("\ufeff" if self.bom else "")
        if "\r" in text:  # the writer chose the line endings
            self._refuse_second_encoding(text)
            return self.bom + encode(text)
        old, new = [as_read(line) + "\n" for line in self.lines], split_lines(text.removesuffix("\n") + "\n")
        content = self.spliced(
            [
                Splice(self.starts[run.old.start], self.starts[run.old.stop], "".join(new[row] for row in run.new))
                for run in differences(old, new if text else [])
            ]
        )
        ending = b"\r" if self._old_mac else self._ending(len(self.lines)).encode()
        if self.unterminated == text.endswith("\n") and text:
            return content + ending if self.unterminated else content[:-1].removesuffix(b"\r")
        return content

    @cached_property
    def _raw_starts(self) -> list[int]:
        return [0, *accumulate(map(len, split_lines(self._raw)))]

    def _raw_offset(self, offset: int) -> int:
        line = self.line_at(offset)
        return self._raw_starts[line] + offset - self.starts[line]

    def _ending(self, line: int) -> str:
        end = self._raw_starts[min(line + 1, len(self.lines))]
        return "\r\n" if self._raw.endswith("\r\n", 0, end) else "\n"

    def _with_endings(self, splice: Splice) -> str:
        """A line that stays keeps its ending, and a new one takes that of the line that it replaces."""
        if len(self._raw) == len(self.text) or "\n" not in splice.text:
            return splice.text
        first = self.line_at(splice.start)
        old, new = split_lines(self.text[splice.start : splice.end]), split_lines(splice.text)
        models: list[int] = []
        done = 0
        for run in differences(old, new):
            models += range(done, run.old.start)
            models += [min(run.old.start + step, run.old.stop - 1) for step in range(len(run.new))]
            done = run.old.stop
        models += range(done, len(old))
        endings = (self._ending(first + max(model, 0) if old else max(first - 1, 0)) for model in models)
        return "".join(line.replace("\n", ending) for line, ending in zip(new, endings, strict=True))

    def _refuse_second_encoding(self, text: str) -> None:
        foreign = _BEYOND_ASCII.search(text)
        if foreign and not self.is_utf8:
            raise EditError(
                f"{self.name} is not UTF-8, so writing {foreign[0]!r} would mix two encodings. "
                "Keep the change to ASCII and clear of the unreadable characters, or convert the file with iconv."
            )


def as_read(line: str) -> str:
    """A line as a model has seen it."""
    return line if line.isascii() else encode(line).decode(errors="replace")


def refuse_other_than_text(name: str, content: bytes) -> None:
    for encoding, marks in _WIDE_MARKS.items():
        if content.startswith(marks):
            raise EditError(
                f"{name} is {encoding} text, which is not supported. `iconv -f {encoding} -t UTF-8` converts it."
            )
    if is_binary(content):
        raise EditError(f"{name} is a binary file (it holds NUL bytes), or UTF-16 text, which is not supported.")
