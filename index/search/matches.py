"""Every fragment and file that holds a word of the query, scored with BM25."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import apsw
import numpy as np
from numpy.typing import NDArray

from index.search.query import Query
from index.store.database import PLACE_BITS, Totals, totals
from index.store.postings import COUNTS, DEFINED, IN_NAME, IN_PATH, SPELLED, TYPE, spelling_term
from index.words import name_term

Ids = NDArray[np.int64]
Scores = NDArray[np.float64]

_SATURATION = 1.2  # BM25's k1
_DEFINITION_SHARES = (0.5, 0.3, 0.2)  # for a like name, for the same spelling, and for a type


@dataclass(frozen=True)
class Sparse:
    """A value for each of some ids, which are in order. Every other id's is zero."""

    ids: Ids
    values: Scores

    @classmethod
    def summed(cls, parts: Sequence[tuple[Ids, Scores | float]]) -> "Sparse":
        if not parts:
            return cls(np.empty(0, np.int64), np.empty(0))
        ids = np.concatenate([ids for ids, _ in parts])
        values = np.concatenate([np.full(len(ids), values) for ids, values in parts])
        order = ids.argsort(kind="stable")  # which is quick, as each part is in order already
        return cls(ids[order], values[order]).grouped(0, np.add)

    def grouped(self, bits: int, combine: np.ufunc) -> "Sparse":
        """One value for the ids that differ only in their last bits."""
        if not len(self.ids):
            return self
        groups = self.ids >> bits
        starts = np.concatenate(([0], np.flatnonzero(groups[1:] != groups[:-1]) + 1))
        return Sparse(groups[starts], combine.reduceat(self.values, starts))

    def at(self, ids: Ids) -> Scores:
        if not len(self.ids):
            return np.zeros(len(ids))
        places = np.minimum(self.ids.searchsorted(ids), len(self.ids) - 1)
        return np.where(self.ids[places] == ids, self.values[places], 0.0)


@dataclass(frozen=True)
class TermMatches:
    term: str
    weight: float  # among fragments: the rarer, the greater
    scores: Sparse  # by fragment
    in_names: Ids  # the fragments that define something with it in its name
    file_weight: float  # among files
    file_counts: Sparse
    in_paths: Sparse  # by file: its weight among paths


@dataclass(frozen=True)
class Matches:
    terms: list[TermMatches]
    words: Sparse  # by fragment: BM25
    names: Sparse  # by fragment: the weight of the query's terms in the names that it defines
    defines: Sparse  # by fragment: from 0 to 1, how surely it defines a name in the query
    compounds: Sparse  # by fragment: whether it defines a name made of neighbouring words of the query
    paths: Sparse  # by file


def saturated(counts: Scores, length: Scores | float = 1.0) -> Scores:
    return counts * (_SATURATION + 1) / (counts + _SATURATION * length)


def find_matches(db: apsw.Connection, query: Query) -> Matches:
    sizes = totals(db)
    terms = [_match_term(db, term, emphasis, sizes) for term, emphasis in query.terms.items()]
    defines: list[tuple[Ids, float]] = []
    for name in query.names:
        tokens = [name_term(name) + DEFINED, spelling_term(name) + SPELLED, spelling_term(name) + TYPE]
        defines += zip(_postings(db, tokens), _DEFINITION_SHARES, strict=True)
    compounds = _postings(db, [compound + DEFINED for compound in query.compounds])
    return Matches(
        terms,
        words=Sparse.summed([(term.scores.ids, term.scores.values) for term in terms]),
        names=Sparse.summed([(term.in_names, term.weight) for term in terms]),
        defines=Sparse.summed(defines),
        compounds=Sparse.summed([(ids, 1.0) for ids in compounds]),
        paths=Sparse.summed([(term.in_paths.ids, term.in_paths.values) for term in terms]),
    )


def _match_term(db: apsw.Connection, term: str, emphasis: float, sizes: Totals) -> TermMatches:
    def weight(found: Ids, among: int) -> float:
        return emphasis * math.log(1 + (max(among - len(found), 0) + 0.5) / (len(found) + 0.5))

    *by_count, in_names, in_paths = _postings(db, [term + tag for tag in (*COUNTS, IN_NAME, IN_PATH)])
    counts = Sparse.summed(list(zip(by_count, COUNTS.values(), strict=True)))
    by_file, rarity = counts.grouped(PLACE_BITS, np.add), weight(counts.ids, sizes.fragments)
    scores = Sparse(counts.ids, rarity * saturated(counts.values))
    paths = Sparse(in_paths >> PLACE_BITS, np.full(len(in_paths), weight(in_paths, sizes.files)))
    return TermMatches(term, rarity, scores, in_names, weight(by_file.ids, sizes.files), by_file, paths)


def _postings(db: apsw.Connection, tokens: list[str]) -> list[Ids]:
    # Terms hold only letters and digits, so nothing in a query can reach FTS5 as syntax.
    sql = """SELECT (SELECT group_concat(rowid, ' ') FROM words('"' || value || '"')) FROM carray(?)"""
    rows = db.execute(sql, (apsw.carray(tuple(tokens)),)) if tokens else ()
    return [np.fromstring(ids or "", np.int64, sep=" ") for (ids,) in rows]
