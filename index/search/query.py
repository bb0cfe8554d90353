"""What a query asks for."""

import re
from typing import NamedTuple

from index.words import name_term, terms_of

MAX_TERMS = 48

_STOP_TERMS = frozenset(
    terms_of(
        "a about an and are as at be by can do does for from how i in into is it its of on or our should so that the"
        " their them there these this to via was we what when where which who why will with"
    )
)
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_CODE_SHAPED = re.compile(r".+[_A-Z]|_")
_ABOUT_TESTS = frozenset(terms_of("test spec fixture mock benchmark example"))
_ABOUT_PROSE = frozenset(terms_of("readme changelog doc documentation guide tutorial license"))


class Query(NamedTuple):
    terms: list[str]  # distinct, in order
    names: list[str]  # whole names that it may be asking for
    is_symbol: bool  # it is one identifier, perhaps qualified
    wants_tests: bool
    wants_prose: bool


def parse_query(text: str) -> Query:
    every = list(dict.fromkeys(terms_of(text)))
    terms = ([term for term in every if term not in _STOP_TERMS] or every)[:MAX_TERMS]
    identifiers = _IDENTIFIER.findall(text)
    is_symbol = len(text.split()) == 1 and bool(identifiers)
    named = identifiers[-1:] if is_symbol else [word for word in identifiers if _CODE_SHAPED.match(word)]
    names = list(dict.fromkeys(filter(None, map(name_term, named))))[:MAX_TERMS]
    return Query(terms, names, is_symbol, not _ABOUT_TESTS.isdisjoint(terms), not _ABOUT_PROSE.isdisjoint(terms))
