"""What is known about each candidate file and fragment, as numbers of about 0 to 1."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from index.fragments.words import name_term, terms_of
from index.search.candidates import SearchCandidates
from index.search.matches import Matches, saturated
from index.search.query import Query
from index.search.sparse import Scores, Sparse, scaled
from index.store.database import PLACE_BITS

Features = dict[str, Scores]

# Each matches a whole name, of a folder or of a file.
_TEST_FOLDER = re.compile(
    r"(?i)_*(\w+[._-])?(tests?|specs?|testdata|fixtures?|mocks?|examples?|samples?|demos?|bench(es|marks?)?)_*"
)
_TEST_FILE = re.compile(r"test_.*|conftest\.py|(tests?|.*[._-](tests?|spec)|.*[a-z0-9](Tests?|Spec))\.\w+")
_FOREIGN_FOLDER = re.compile(r"vendor|vendored|third[_-]?party|dist")
_FOREIGN_FILE = re.compile(r".*[.-](min|pb|g|generated|lock)(\.\w+)?")
_PROSE_OR_DATA = re.compile(
    r"[A-Z_-]+|.*\.(?i:mdx?|markdown|rst|adoc|org|txt|log|po|jsonl?|ya?ml|toml|xml|svg|[ct]sv|snap|map|sum|resx)"
)
_NAMED_BY_FOLDER = frozenset({"__init__", "index", "init", "mod"})
_TYPICAL_FILE_BYTES = 12_000
_WORTHY_RIVAL = 0.6
_SHORTEST_ABBREVIATION = 3
_ABBREVIATED = 0.7  # what `config` counts for where the query says `configuration`


class _Path(NamedTuple):
    words: list[str]  # of the file's name
    whole: str
    is_test: bool
    is_prose: bool  # or data
    is_foreign: bool


@lru_cache(maxsize=10_000)
def _read_path(path: str) -> _Path:
    folder, _, name = path.rpartition("/")
    stem = name.rpartition(".")[0] or name
    if stem in _NAMED_BY_FOLDER and folder:
        stem = folder.rpartition("/")[2]
    whole, words = name_term(stem), terms_of(stem)
    in_tests, is_vendored = _read_folder(folder)
    return _Path(
        [word for word in words if word != whole] or words,
        whole,
        is_test=bool(_TEST_FILE.fullmatch(name)) or in_tests,
        is_prose=bool(_PROSE_OR_DATA.fullmatch(name)),
        is_foreign=bool(_FOREIGN_FILE.fullmatch(name)) or is_vendored,
    )


@lru_cache(maxsize=10_000)
def _read_folder(folder: str) -> tuple[bool, bool]:
    names = folder.split("/")
    return any(map(_TEST_FOLDER.fullmatch, names)), any(map(_FOREIGN_FOLDER.fullmatch, names))


def describe(query: Query, matches: Matches, found: SearchCandidates) -> tuple[Features, Features]:
    """The features of the files, and those of the fragments."""
    top = matches.words.at(found.ids).max() or 1
    owners = found.ids >> PLACE_BITS
    in_path = sum(term.scores.at(found.ids) * (term.in_paths.at(owners) > 0) for term in matches.terms)
    defines = np.minimum(matches.defines.at(found.ids), 1)
    symbol = [term for term in matches.terms if query.is_symbol and term.term == name_term(query.names[0])]
    fragments = {
        "words": matches.words.at(found.ids) / top,
        "words in its path": in_path / top,  # they say which file, but not where in it
        "neighbours": (matches.words.at(found.ids - 1) + matches.words.at(found.ids + 1)) / (2 * top),
        "names": scaled(matches.names.at(found.ids)),
        "defines a name": defines * (not query.is_symbol),
        "defines the symbol": np.square(defines) * query.is_symbol,
        "holds the symbol": np.any([term.scores.at(found.ids) for term in symbol], axis=0) * np.ones(len(found.ids)),
        "meaning": _standardised(found.similarity),
        "lines": np.log([fragment.end_line - fragment.start_line + 1 for fragment in found.fragments]) / 4,
    }
    best = {
        name: Sparse(found.ids, fragments[name]).grouped(PLACE_BITS, np.maximum).values
        for name in ("words", "defines a name", "defines the symbol", "holds the symbol", "meaning")
    }
    files = best | _of_contents(matches, found, top) | _of_paths(query, matches, found)
    # Tests and prose give way to code only as far as some code matches too.
    rival = files["words"][files["aside"] + files["prose"] == 0].max(initial=0)
    for name in ("aside", "prose"):
        files[name] *= min(1, rival / _WORTHY_RIVAL)
    return files, fragments


def _of_contents(matches: Matches, found: SearchCandidates, top: float) -> Features:
    def mass(scores: Sparse, greatest: float, power: int) -> Scores:
        within = scores.in_files(found.file_ids)
        shares = Sparse(within.ids, (within.values / greatest) ** power)
        return scaled(np.log1p(shares.grouped(PLACE_BITS, np.add).at(found.file_ids)))

    length = 0.25 + 0.75 * found.file_sizes / _TYPICAL_FILE_BYTES
    counts = [term.file_counts.at(found.file_ids) for term in matches.terms]
    pairs = list(zip(matches.terms, counts, strict=True))
    return {
        "whole file": scaled(np.sum([term.file_weight * saturated(count, length) for term, count in pairs], axis=0)),
        "density": scaled(np.sum([term.weight * saturated(count, 3 * length) for term, count in pairs], axis=0)),
        "mass of words": mass(matches.words, top, 4),
        "mass of names": mass(matches.names, matches.names.values.max(initial=0) or 1, 2),
        "defines a compound": np.minimum(matches.compounds.grouped(PLACE_BITS, np.maximum).at(found.file_ids), 1),
        "size": np.log(np.clip(found.file_sizes, 500, 200_000) / 500) / np.log(400),
    }


def _of_paths(query: Query, matches: Matches, found: SearchCandidates) -> Features:
    paths = list(map(_read_path, found.paths))
    weights = {term.term: term.weight for term in matches.terms}
    like = {word: _like(word, weights) for word in {word for path in paths for word in path.words}}

    def covered(path: _Path) -> float:
        shares = [1 if word in weights else _ABBREVIATED * bool(like[word]) for word in path.words]
        return 1 if path.whole in weights else sum(shares) / max(len(shares), 1)

    def named(path: _Path) -> float:
        return sum(weights[term] for term in sorted({term for word in path.words for term in like[word]}))

    return {
        "its name in the query": np.array(list(map(covered, paths)), float),
        "the query in its name": np.array(list(map(named, paths)), float) / sum(weights.values()),
        "aside": np.array([path.is_foreign or (path.is_test and not query.wants_tests) for path in paths], float),
        "prose": np.array([path.is_prose and not query.wants_prose for path in paths], float),
    }


def _like(word: str, terms: dict[str, float]) -> list[str]:
    """The terms that are this word, or abbreviate it, or that it abbreviates."""
    head = word[:_SHORTEST_ABBREVIATION]
    return [
        term
        for term in terms
        if term[:_SHORTEST_ABBREVIATION] == head and (term.startswith(word) or word.startswith(term))
    ]


def _standardised(similarity: Scores) -> Scores:
    """Models differ in their range, so similarity counts in deviations from the candidates' mean."""
    known = np.sort(similarity[~np.isnan(similarity)])
    if len(known) < 2 or known[-1] - known[0] < 1e-6:
        return np.zeros(len(similarity))
    return np.where(np.isnan(similarity), 0, similarity - known.mean()) / (4 * float(known.std()))
