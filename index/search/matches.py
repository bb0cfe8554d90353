"""Every fragment and file that holds a word of the query, scored with BM25."""

from collections.abc import Sequence
from dataclasses import dataclass

import apsw
import numpy as np
from numpy.typing import NDArray

from index.search.query import Query
from index.store.database import PLACE_BITS, totals
from index.store.postings import COUNTS, DEFINED, IN_NAME, IN_PATH

Ids = NDArray[np.int64]
Scores = NDArray[np.float64]

_SATURATION = 1.2  # BM25's k1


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
class Matches:
    fragments: Sparse
    names: Sparse  # by fragment: the query's words in the names that it defines
    defines: Sparse  # by fragment: the query's whole names that it defines
    paths: Sparse  # by file
    file_counts: list[tuple[Sparse, float]]  # for each term: its count in each file, and its weight
    rarities: dict[str, float]


def saturated(count: Scores | float, length: Scores | float = 1.0) -> Scores | float:
    return count * (_SATURATION + 1) / (count + _SATURATION * length)


def _rarity(found: int, among: int) -> float:
    return float(np.log(1 + (max(among - found, 0) + 0.5) / (found + 0.5)))


def find_matches(db: apsw.Connection, query: Query) -> Matches:
    sizes = totals(db)
    fragments, names, paths, file_counts, rarities = [], [], [], [], {}
    for term in query.terms:
        *by_count, in_names, in_paths = _postings(db, [term + tag for tag in (*COUNTS, IN_NAME, IN_PATH)])
        counts = Sparse.summed(list(zip(by_count, COUNTS.values(), strict=True)))
        rarity = rarities[term] = _rarity(len(counts.ids), sizes.fragments)
        fragments.append((counts.ids, rarity * saturated(counts.values)))
        names.append((in_names, rarity))
        paths.append((in_paths >> PLACE_BITS, _rarity(len(in_paths), sizes.files)))
        by_file = counts.grouped(PLACE_BITS, np.add)
        file_counts.append((by_file, _rarity(len(by_file.ids), sizes.files)))
    definitions = _postings(db, [name + DEFINED for name in query.names])
    defines = [(ids, _rarity(len(ids), sizes.files) / _rarity(1, sizes.files)) for ids in definitions]
    return Matches(*map(Sparse.summed, (fragments, names, defines, paths)), file_counts, rarities)


def _postings(db: apsw.Connection, tokens: list[str]) -> list[Ids]:
    # Terms hold only letters and digits, so nothing in a query can reach FTS5 as syntax.
    sql = """SELECT (SELECT group_concat(rowid, ' ') FROM words('"' || value || '"')) FROM carray(?)"""
    rows = db.execute(sql, (apsw.carray(tuple(tokens)),)) if tokens else ()
    return [np.fromstring(ids or "", np.int64, sep=" ") for (ids,) in rows]
