"""A parsed command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass


class Unparsable(Exception):
    """The text is not valid bash, or bash might read it otherwise than we did."""


@dataclass(frozen=True)
class Literal:
    text: str
    quoted: bool


@dataclass(frozen=True)
class Variable:
    name: str
    quoted: bool


@dataclass(frozen=True)
class Substitution:
    body: "Node"
    quoted: bool
    as_file: bool = False  # <(…) or >(…)


@dataclass(frozen=True)
class Computed:
    """Arithmetic, or a parameter expansion with operators. Either can run commands that are hidden in a value."""

    text: str
    quoted: bool


Part = Literal | Variable | Substitution | Computed


@dataclass(frozen=True)
class Word:
    text: str  # as written
    parts: tuple[Part, ...]

    def assignment(self) -> "tuple[str, Word] | None":
        first = self.parts[0]
        if not isinstance(first, Literal) or first.quoted or not (named := re.match(r"([A-Za-z_]\w*)=", first.text)):
            return None
        return named[1], Word(self.text[named.end() :], (Literal(first.text[named.end() :], False), *self.parts[1:]))


@dataclass(frozen=True)
class Redirect:
    descriptor: str
    operator: str  # a here-document has become a here-string, `<<<`
    target: Word


@dataclass(frozen=True)
class Simple:
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...] = ()

    def split(self) -> tuple[list[tuple[str, Word]], tuple[Word, ...]]:
        """The leading assignments, and the words after them."""
        assignments: list[tuple[str, Word]] = []
        for word in self.words:
            if not (assignment := word.assignment()):
                break
            assignments.append(assignment)
        return assignments, self.words[len(assignments) :]


@dataclass(frozen=True)
class Series:
    items: "tuple[Node, ...]"


@dataclass(frozen=True)
class Chain:
    left: "Node"
    operator: str  # && or ||
    right: "Node"


@dataclass(frozen=True)
class Pipeline:
    """Stages that each run in a shell of their own. With one stage, it is `( … )` or `… &`."""

    stages: "tuple[Node, ...]"


@dataclass(frozen=True)
class Negated:
    body: "Node"


@dataclass(frozen=True)
class Redirected:
    body: "Node"
    redirects: tuple[Redirect, ...]


@dataclass(frozen=True)
class If:
    condition: "Node"
    then: "Node"
    otherwise: "Node"


@dataclass(frozen=True)
class For:
    name: str
    words: tuple[Word, ...]
    body: "Node"


@dataclass(frozen=True)
class While:
    body: "Node"  # its condition, then its body


@dataclass(frozen=True)
class Unfollowed:
    """A construct whose flow we do not follow, such as a function. Deny rules still see the commands in it."""

    what: str
    inside: "Node"


Node = Simple | Series | Chain | Pipeline | Negated | Redirected | If | For | While | Unfollowed


def walk(thing: object) -> Iterator[object]:
    """Every node, word and part within, inner ones first: the order in which bash gets to run them."""
    if isinstance(thing, tuple):
        for item in thing:
            yield from walk(item)
    elif is_dataclass(thing):
        if isinstance(thing, For):
            yield thing  # its variable is set before its body runs
        for field in fields(thing):
            yield from walk(getattr(thing, field.name))
        if not isinstance(thing, For):
            yield thing
