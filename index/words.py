"""Turns code and queries into terms: identifiers split, lower-cased and stemmed, and CJK text in ones and twos."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from Stemmer import Stemmer

MAX_TERM_CHARACTERS = 64

_PUNCTUATION_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == 95 else 32 for byte in range(256))
_CJK = "\u1100-\u11ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_RUNS = re.compile(rf"([{_CJK}]+)|([^\W{_CJK}]+)")
_ASCII_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")

_stemmer = Stemmer("english", 0)
_stemming = threading.Lock()  # a stemmer has state


def terms(text: bytes) -> Iterator[str]:
    """Every term of a text, in order. An identifier of several words gives each of them, and then itself whole."""
    return chain.from_iterable(map(_terms_of_word, text.translate(_PUNCTUATION_TO_SPACES).split()))


def terms_of(text: str) -> list[str]:
    return list(terms(text.encode(errors="replace")))


def name_term(name: str) -> str:
    """The one term for a whole name, however it is cased: `HTTPHeaders` and `http_headers` share theirs."""
    return _stem("".join(filter(str.isalnum, name)).lower()[:MAX_TERM_CHARACTERS])


@lru_cache(maxsize=100_000)
def _terms_of_word(word: bytes) -> tuple[str, ...]:
    found: list[str] = []
    for unspaced, identifier in _RUNS.findall(unicodedata.normalize("NFKC", word.decode(errors="replace"))):
        if unspaced:  # Chinese has no spaces, and Korean words carry particles
            found += [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
            continue
        parts = _ASCII_PARTS.findall(identifier) if identifier.isascii() else identifier.casefold().split("_")
        found += [_stem(part.lower()[:MAX_TERM_CHARACTERS]) for part in parts if part]
        if len(parts) > 1 and (whole := name_term(identifier)):
            found.append(whole)
    return tuple(found)


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))
