"""Turns code and queries into terms: identifiers split, lower-cased and stemmed, and CJK text in ones and twos."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

from Stemmer import Stemmer

Key = TypeVar("Key")
Value = TypeVar("Value")

MAX_TERM_CHARACTERS = 64
_MEMO_SIZE = 80_000

_PUNCTUATION_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))
_CJK = "\u1100-\u11ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_RUNS = re.compile(rf"([{_CJK}]+)|([^\W{_CJK}]+)")
_ASCII_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")

_stemmer = Stemmer("english", 0)
_stemming = threading.Lock()  # a stemmer has state


class Memo(dict[Key, Value]):
    """A function's results. It is asked for every word of a project, and `lru_cache` takes twice as long."""

    def __init__(self, function: Callable[[Key], Value]) -> None:
        self._function = function

    def __missing__(self, key: Key) -> Value:
        if len(self) >= _MEMO_SIZE:
            self.clear()
        value = self[key] = self._function(key)
        return value


def words(text: bytes) -> list[bytes]:
    return text.translate(_PUNCTUATION_TO_SPACES).split()


def terms(text: bytes) -> Iterator[str]:
    """Every term of a text, in order."""
    return chain.from_iterable(map(_known_terms.__getitem__, words(text)))


def terms_of(text: str) -> list[str]:
    return list(terms(text.encode(errors="replace")))


def name_term(name: str) -> str:
    """The one term for a whole name, however it is cased: `HTTPHeaders` and `http_headers` share theirs."""
    return _stem("".join(filter(str.isalnum, name)))


def terms_of_word(word: bytes) -> tuple[str, ...]:
    """An identifier of several parts gives each of them, and then itself whole."""
    if word.isdigit():
        return (word[:MAX_TERM_CHARACTERS].decode(),)
    if word.isascii():
        return _terms_of_parts(_ASCII_PARTS.findall(word.decode()))
    found: list[str] = []
    for unspaced, spaced in _RUNS.findall(unicodedata.normalize("NFKC", word.decode(errors="replace"))):
        if unspaced:  # Chinese has no spaces, and Korean words carry particles
            found += [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
        elif spaced.isascii():
            found += terms_of_word(spaced.encode())
        else:
            found += _terms_of_parts(spaced.replace("_", " ").split())
    return tuple(found)


def _terms_of_parts(parts: list[str]) -> tuple[str, ...]:
    return (
        (*map(_stems.__getitem__, parts), _stem("".join(parts)))
        if len(parts) > 1
        else tuple(map(_stems.__getitem__, parts))
    )


def _stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word.casefold()[:MAX_TERM_CHARACTERS]))


_stems = Memo(_stem)
_known_terms = Memo(terms_of_word)
