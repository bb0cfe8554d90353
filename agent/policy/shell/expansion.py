"""Turns a word into the arguments that a program would get: braces, tilde, values, splitting, then wildcards."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product

from agent.policy.shell.nodes import Literal, Part, Word

MAX_ALTERNATIVES = 1000
MAX_WORD_CHARACTERS = 100_000

# Until the end, a word is a pattern in which a backslash marks each quoted character.
_NOTHING = "\\\0"  # keeps "" an argument
_BRACES = re.compile(r"\\.|\{((?:[^{}\\]|\\.)*)\}", re.DOTALL)
_FIELD = re.compile(r"(?:\\.|[^ \t\n\\])+", re.DOTALL)


class Unknown(str):
    """Stands for any number of arguments that are known only once the command runs. Its text is the word's."""

    __slots__ = ()


class OneUnknown(Unknown):
    """Exactly one argument, as the word was quoted."""

    __slots__ = ()


class Found(str):
    """A file name that a wildcard may give. Whether it does, and in which order, is not certain."""

    __slots__ = ()


ValueOf = Callable[[Part], str | None]
Wildcards = Callable[[str], list[str]]


def expand(word: Word, value_of: ValueOf, home: str | None, wildcards: Wildcards | None = None) -> list[str]:
    if (pattern := _pattern(word, value_of)) is None:
        return [(OneUnknown if all(part.quoted for part in word.parts) else Unknown)(word.text)]
    alternatives = _alternatives(pattern)
    # Braces come before all else, so `{$,x}HOME` makes up a variable.
    if alternatives is None or (alternatives != [pattern] and re.search(r"[$`]", word.text)):
        return [Unknown(word.text)]
    arguments: list[str] = []
    for alternative in alternatives:
        if (with_home := _with_home(alternative, home)) is None:
            return [Unknown(word.text)]
        for field in _FIELD.findall(with_home):
            arguments += wildcards(field) if wildcards and has_wildcard(field) else [unescaped(field)]
    return arguments


def expand_whole(word: Word, value_of: ValueOf, home: str | None) -> str | None:
    """A word where bash neither splits nor matches, as in an assignment."""
    pattern = _pattern(word, value_of)
    if pattern is None or ":~" in pattern or (with_home := _with_home(pattern, home)) is None:
        return None
    return unescaped(with_home)


def has_wildcard(pattern: str) -> bool:
    bare = _unquoted(pattern)
    return "*" in bare or "?" in bare or "]" in bare.partition("[")[2]


def unescaped(pattern: str) -> str:
    return re.sub(r"\\(.)", r"\1", pattern, flags=re.DOTALL).replace("\0", "")


def _unquoted(pattern: str) -> str:
    return re.sub(r"\\.", "_", pattern, flags=re.DOTALL)


def _escaped(text: str) -> str:
    return "".join(character if character == "/" else f"\\{character}" for character in text) or _NOTHING


def _pattern(word: Word, value_of: ValueOf) -> str | None:
    values = [part.text if isinstance(part, Literal) else value_of(part) for part in word.parts]
    if sum(len(value or "") for value in values) > MAX_WORD_CHARACTERS:
        return None
    pattern = ""
    for part, value in zip(word.parts, values, strict=True):
        if value is None or (not part.quoted and "\\" in value):
            return None
        if part.quoted:
            pattern += _NOTHING + _escaped(value)
        else:  # an unquoted value is split and matched, but braces and tildes in it are plain text
            pattern += value if isinstance(part, Literal) else re.sub(r"[{},~]", r"\\\g<0>", value)
    return pattern


def _with_home(pattern: str, home: str | None) -> str | None:
    if not pattern.startswith("~"):
        return pattern
    return _escaped(home) + pattern[1:] if home and pattern[1:2] in ("", "/") else None


def _alternatives(pattern: str) -> list[str] | None:
    """Brace expansion in its flat forms. None for the nested and odd ones, where bash has rules of its own."""
    bare = _unquoted(pattern)
    if "{" not in bare or ("," not in bare and ".." not in bare):
        return [pattern]
    if set(re.sub(r"\{[^{}]*\}", "", bare)) & set("{},"):
        return None
    choices, at = list[list[str]](), 0
    for found in _BRACES.finditer(pattern):
        if found[1] is not None:
            choices += [[pattern[at : found.start()]], list(islice(_choices(found[1]), MAX_ALTERNATIVES + 1))]
            at = found.end()
    alternatives = ["".join(chosen) + pattern[at:] for chosen in islice(product(*choices), MAX_ALTERNATIVES + 1)]
    return alternatives if 0 < len(alternatives) <= MAX_ALTERNATIVES else None


def _choices(inside: str) -> Iterator[str]:
    if "," in _unquoted(inside):
        yield from re.findall(r"((?:\\.|[^,\\])*),", f"{inside},", re.DOTALL)
    elif numbers := re.fullmatch(r"(0|[1-9][0-9]{0,8})\.\.([1-9][0-9]{0,8})", inside):
        yield from map(str, range(int(numbers[1]), int(numbers[2]) + 1))
    elif ".." not in inside:
        yield f"{{{inside}}}"
