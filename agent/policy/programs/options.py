"""Reads a program's arguments against a list of its harmless options. Any other, an abbreviation too, is refused.

In a list, `-abc` names three flags, and `-#` a bare number such as `-20`. A last character says what follows:
    =   a value
    :   a value that may look like an option, such as a pattern
    ?   a value only if it is attached, as in --color=never
    <   a file that is read
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from agent.policy.scope import NotReadOnly, Scope
from agent.policy.shell.expansion import Found, Unknown


@cache
def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass
class ParsedOptions:
    options: list[tuple[str, str | None]] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    dashes_at: int | None = None  # how many operands came before `--`
    late: list[str] = field(default_factory=list)  # options after an operand, which BSD programs take for operands

    def note_if_late(self, word: str) -> None:
        if self.operands:
            self.late.append(word)

    def has(self, wanted: str) -> bool:
        return any(name in names(wanted) for name, _ in self.options)

    def values(self, wanted: str) -> list[str]:
        return [value for name, value in self.options if name in names(wanted) and value is not None]

    def spelled(self, keep: str = "", drop: str = "") -> list[str]:
        """Some of the options again, as words."""
        words = []
        for name, value in self.options:
            if name in names(drop) or (keep and name not in names(keep)):
                continue
            if name.startswith("--") and value is not None:
                words.append(f"{name}={value}")
            else:
                words += [name, ""] if value == "" else [name.removesuffix("#") + (value or "")]
        return words


@cache
def _kinds(known: str) -> dict[str, str]:
    kinds: dict[str, str] = {}
    for entry in known.split():
        spelled, kind = (entry[:-1], entry[-1]) if entry[-1] in "=:?<" else (entry, "")
        kinds |= {spelled: kind} if spelled.startswith("--") else {f"-{letter}": kind for letter in spelled[1:]}
    return kinds


def certain(word: str) -> str:
    """The word, if it is sure to be the one that the program gets in this place."""
    if isinstance(word, Unknown):
        raise NotReadOnly(f"{word} is known only once it runs")
    if isinstance(word, Found):
        raise NotReadOnly("an unquoted wildcard is where no file belongs")
    return word


def read_arguments(scope: Scope, argv: Sequence[str], known: str, *, options_first: bool = False) -> ParsedOptions:
    """`options_first` is for a program that hands all after its first operand to another."""
    found, kinds, words = ParsedOptions(), _kinds(known), iter(argv[1:])
    for word in words:
        over = found.dashes_at is not None or (options_first and found.operands)
        if over or word == "-" or not word.startswith("-"):
            found.operands.append(word if isinstance(word, Found) or options_first else certain(word))
            continue
        found.note_if_late(word)
        if certain(word) == "--":
            found.dashes_at = len(found.operands)
            continue
        for name, value in _split(argv[0], word, kinds):
            if value is None and kinds[name] in ("=", ":", "<"):
                value = certain(next(words, ""))
                found.note_if_late(value)
                # Were we wrong that it takes a value, this would be an option that nobody checked.
                if kinds[name] != ":" and re.match(r"-[-A-Za-z]", value):
                    raise NotReadOnly(f"the value of `{argv[0]} {name}` looks like an option")
            if kinds[name] == "<" and value:
                scope.reads(value)
            found.options.append((name, value))
    return found


def _split(program: str, word: str, kinds: dict[str, str]) -> Iterator[tuple[str, str | None]]:
    if "-#" in kinds and word[1:].isdecimal():
        yield "-#", word[1:]
        return
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        if name not in kinds or (equals and not kinds[name]):
            raise NotReadOnly(f"`{program} {name}` is not known to be harmless")
        yield name, value if equals else None
        return
    for at, letter in enumerate(word[1:], 2):
        if letter == "#" or (name := f"-{letter}") not in kinds:
            raise NotReadOnly(f"`{program} -{letter}` is not known to be harmless")
        if kinds[name]:
            if kinds[name] == "<" and word[at:].startswith("="):  # some programs drop the = and some keep it
                raise NotReadOnly(f"it is unclear which file `{word}` names")
            yield name, word[at:] or None
            return
        yield name, None
