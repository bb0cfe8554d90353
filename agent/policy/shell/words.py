"""Splits a stretch of a command into words, by bash's rules. tree-sitter's own word boundaries are often wrong."""

import re
from collections.abc import Iterator
from typing import Protocol

from agent.policy.shell.nodes import Computed, Literal, Node, Part, Substitution, Unparsable, Variable, Word

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_PLAIN = re.compile(r"""[^\x00-\x20;&|<>()'"\\$`]+""")
_PLAIN_IN_QUOTES = re.compile(r'[^"\\$`]+')
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*(?!\w|\\\n)|[\d?$!#@*-])|\{([A-Za-z_]\w*)\})", re.ASCII)
_ANSI_C = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.DOTALL)
_KNOWN_ESCAPES = re.compile(r"""(?:[ -\[\]-~]|\\[abfnrtv\\'"]|\\x(?!00)[0-7][0-9a-fA-F]|\\(?!000)[01][0-7]{2})*""")


class Nested(Protocol):
    """The parser, for what a word can hold."""

    def substitution_at(self, start: int) -> tuple[Node, int]: ...

    def end_of_computed(self, start: int) -> int: ...

    def parse_apart(self, text: str) -> Node: ...


class WordReader:
    def __init__(self, source: str, start: int, end: int, nested: Nested) -> None:
        self._source, self._at, self._end, self._nested = source, start, end, nested

    def words(self, operators: tuple[str, ...] = ()) -> Iterator[Word]:
        """An operator that is not among `operators` means that the stretch is not what tree-sitter took it for."""
        while self._take(_BLANKS) and self._at < self._end:
            start, parts = self._at, list[Part]()
            if self._ahead("#"):
                raise Unparsable("a comment in an odd place")
            if operator := next(filter(self._ahead, operators), None):
                self._at += len(operator)
                parts.append(Literal(operator, False))
            while not operator and self._at < self._end and not self._ahead((" ", "\t")):
                parts += self._unquoted()
            if self._at > self._end:
                raise Unparsable("an unclosed substitution")
            yield Word(self._source[start : self._at], _joined(parts))

    def _ahead(self, text: str | tuple[str, ...]) -> bool:
        return self._source.startswith(text, self._at, self._end)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._source, self._at, self._end):
            self._at = found.end()
        return found

    def _until(self, closing: str) -> str:
        start, end = self._at + 1, self._source.find(closing, self._at + 1, self._end)
        if end < 0:
            raise Unparsable(f"an unclosed {closing}")
        self._at = end + 1
        return self._source[start:end]

    def _unquoted(self) -> list[Part]:
        if plain := self._take(_PLAIN):
            return [Literal(plain[0], False)]
        if self._ahead("'"):
            return [Literal(self._until("'"), True)]
        if self._ahead('"'):
            return self._double_quoted()
        if self._ahead("\\"):
            return [] if (character := self._escaped()) == "\n" else [Literal(character, True)]
        if self._ahead(("$'", '$"')):
            return self._dollar_quoted()
        if self._ahead(("<(", ">(")):
            body, self._at = self._nested.substitution_at(self._at)
            return [Substitution(body, True, as_file=True)]
        if self._ahead(("$", "`")):
            return [self._expansion(quoted=False)]
        raise Unparsable(f"an unexpected {self._source[self._at]!r}")

    def _escaped(self) -> str:
        if self._at + 2 > self._end:
            raise Unparsable("a backslash at the end")
        self._at += 2
        return self._source[self._at - 1]

    def _dollar_quoted(self) -> list[Part]:
        found = self._take(_ANSI_C)
        if not found or not _KNOWN_ESCAPES.fullmatch(found[1]):
            raise Unparsable("an unusual $'…' or $\"…\" string")
        return [Literal(found[1].encode().decode("unicode_escape"), True)]

    def _double_quoted(self) -> list[Part]:
        self._at += 1
        parts: list[Part] = [Literal("", True)]
        while not self._ahead('"'):
            if self._at >= self._end:
                raise Unparsable('an unclosed "')
            if plain := self._take(_PLAIN_IN_QUOTES):
                parts.append(Literal(plain[0], True))
            elif not self._ahead("\\"):
                parts.append(self._expansion(quoted=True))
            elif (character := self._escaped()) != "\n":
                parts.append(Literal(character if character in '$`"\\' else f"\\{character}", True))
        self._at += 1
        return parts

    def _expansion(self, quoted: bool) -> Part:
        start = self._at
        if self._ahead("`"):
            inner = self._until("`")
            if "\\" in inner:
                raise Unparsable("a backslash between backticks")
            return Substitution(self._nested.parse_apart(inner), quoted)
        if variable := self._take(_VARIABLE):
            return Variable(variable[1] or variable[2], quoted)
        if self._ahead(("$((", "$[", "${")):
            self._at = self._nested.end_of_computed(start)
            return Computed(self._source[start : self._at], quoted)
        if self._ahead("$("):
            body, self._at = self._nested.substitution_at(start)
            return Substitution(body, quoted)
        self._at += 1
        if self._ahead("\\\n") or (self._at < self._end and re.match(r"\w", self._source[self._at])):
            raise Unparsable("an unusual variable name")
        return Literal("$", quoted)


def _joined(parts: list[Part]) -> tuple[Part, ...]:
    """Merge the unquoted text that a line continuation parted."""
    joined: list[Part] = []
    for part in parts:
        last = joined[-1] if joined else None
        if isinstance(part, Literal) and isinstance(last, Literal) and not part.quoted and not last.quoted:
            joined[-1] = Literal(last.text + part.text, False)
        else:
            joined.append(part)
    return tuple(joined)
