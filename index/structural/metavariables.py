"""`$X`, `$_` and `$$$XS`, and the ways to write a pattern so that a grammar which knows nothing of them reads it."""

import re
from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import NamedTuple

MAX_SPELLINGS = 200

_METAVARIABLE = re.compile(r"\\\$(?=[A-Z_])|(?<![\w$])(?:\$\$\$([A-Z_][A-Z0-9_]*)?|\$([A-Z_][A-Z0-9_]*))(?![\w$])")
_PHP_GLOBALS = re.compile(r"GLOBALS|_(GET|POST|SERVER|FILES|COOKIE|SESSION|REQUEST|ENV)")
_NO_BRACES = frozenset({"ruby", "lua", "elixir", "bash", "haskell", "ocaml"})
_NAMES_A_TYPE = re.compile(r"(\b(class|module|defmodule|alias|import|use)|\bclass \S+ <|::)\s*$")
_STAND_IN = "wtermhole"


class Hole(NamedTuple):
    name: str  # empty if it captures nothing
    many: bool
    block: str = ""  # where `$$$` is a whole body, that body's kind: it must not take the `else` after it too


def split(text: str, language: str) -> list[str | Hole]:
    """Text and holes by turns, with text at both ends. A backslash keeps `$NAME` as it is."""
    pieces: list[str | Hole] = []
    literal, done = "", 0
    for found in _METAVARIABLE.finditer(text):
        literal += text[done : found.start()]
        done = found.end()
        if found[0] == "\\$" or (language == "php" and _PHP_GLOBALS.fullmatch(found[2] or "")):
            literal += found[0].removeprefix("\\")
        else:
            name = found[1] or found[2] or ""
            pieces += [literal, Hole("" if name.startswith("_") else name, many=not found[2])]
            literal = ""
    return [*pieces, literal + text[done:]]


class Spelling(NamedTuple):
    source: bytes
    holes: list[tuple[int, int, Hole]]  # the bytes that stand for each; none for a `$$$` that was left out


def spellings(pieces: list[str | Hole], language: str) -> list[Spelling]:
    """The pattern with a stand-in for each hole: the likeliest first, then those that differ from it least."""
    texts = [piece for piece in pieces if isinstance(piece, str)]
    holes = [piece for piece in pieces if isinstance(piece, Hole)]
    options = [
        _stand_ins(hole, language, _STAND_IN.join(texts[: at + 1]), _STAND_IN.join(texts[at + 1 :]))
        for at, hole in enumerate(holes)
    ]
    return [_spell(texts, holes, chosen) for chosen in islice(_choices(options), MAX_SPELLINGS)]


def _choices(options: list[list[str]]) -> Iterator[list[str]]:
    open_places = [at for at, stand_ins in enumerate(options) if len(stand_ins) > 1]
    for count in range(len(open_places) + 1):
        for places in combinations(open_places, count):
            for others in product(*(options[at][1:] for at in places)):
                changed = dict(zip(places, others, strict=True))
                yield [changed.get(at, stand_ins[0]) for at, stand_ins in enumerate(options)]


def _stand_ins(hole: Hole, language: str, before: str, after: str) -> list[str]:
    last, following = before.rstrip()[-1:], after.lstrip()[:1]
    word = _STAND_IN
    if language in ("ruby", "elixir", "haskell") and (_NAMES_A_TYPE.search(before) or after.startswith("::")):
        word = word.title()
    words = [word]
    if language == "php":
        is_a_name = re.search(r"(\b(function|class|interface|trait|extends|implements|new|const)|->|::)\s*$", before)
        words = [word, f"${word}"] if is_a_name or after.startswith(("(", "::")) else [f"${word}", word]
    if hole.many:
        among_statements = last in ("{", ";", "}") and not re.search(r"""["'`]""", before[-1:] + after[:1])
        return ["", *words] if among_statements and language not in _NO_BRACES else [*words, ""]
    if re.search(r"(\b(import|from|include|export|part))\s*\(?$|\w=$", before):
        words.append(f'"{word}"')
    if (
        last in ("(", ",")
        and following in (")", ",")
        and language in ("java", "csharp", "kotlin", "swift", "rust", "go")
    ):
        words.append(f"{word} {word}" if language in ("java", "csharp", "go") else f"{word}: {word}")
    starts_statement = last in ("{", ";", "}", ")", ":") or before.rstrip().endswith(("else", "do"))
    if starts_statement and following not in (";", ".", "(", ",", ")") and language not in _NO_BRACES:
        words += [f"{words[0]};", "{}"]
    elif not following and language in ("go", "rust", "swift") and before.endswith(" "):
        words.append("{}")
    return words


def _spell(texts: list[str], holes: list[Hole], stand_ins: list[str]) -> Spelling:
    source, places = texts[0].encode(errors="surrogateescape"), []
    for hole, stand_in, text in zip(holes, stand_ins, texts[1:], strict=True):
        if not stand_in:  # its separator goes with it
            if text.lstrip().startswith(",") or (text.startswith(";") and source.rstrip().endswith((b"{", b";", b"}"))):
                text = text.lstrip()[1:]
            elif source.rstrip().endswith(b","):
                source = source.rstrip()[:-1]
        places.append((len(source), len(source) + len(stand_in), hole))
        source += (stand_in + text).encode(errors="surrogateescape")
    return Spelling(source, places)
