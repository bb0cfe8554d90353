"""Gathers the files and fragments worth a closer look, from the words and from the vectors."""

import json
from dataclasses import dataclass

import apsw
import numpy as np

from index.fragments import Fragment
from index.messages import Search
from index.search.matches import Matches, saturated
from index.search.sparse import Ids, Scores, Sparse, scaled
from index.store import vectors
from index.store.database import LAST_PLACE, PLACE_BITS
from index.store.vectors import Vectors, id_array

FILES = 50
FRAGMENTS = 80
FRAGMENTS_A_FILE = 2
PASSAGES = 32
NEAREST_FRAGMENTS = 24


@dataclass(frozen=True)
class Candidates:
    file_ids: Ids
    paths: list[str]
    file_sizes: Scores
    ids: Ids  # of fragments, in order
    fragments: list[Fragment]
    file_of: Ids  # for each fragment, its file's place in the lists above
    similarity: Scores  # to the query; NaN for a fragment with no vector


def gather(db: apsw.Connection, request: Search, matches: Matches, query_vector: Vectors | None) -> Candidates:
    allowed, k = _files_within(db, request) if request.partial_paths or request.folder else None, request.k
    ids = _by_words(db, matches, allowed, k)
    similarity = np.full(len(ids), np.nan)
    if query_vector is not None:
        ids, similarity = _with_vectors(db, ids, query_vector, allowed, k)
    sql = "SELECT id, start_byte, end_byte, start_line, end_line, hash FROM fragments WHERE id IN carray(?) ORDER BY id"
    rows = list(db.execute(sql, (id_array(ids.tolist()),)))
    present = np.array([row[0] for row in rows], np.int64)  # an empty file has no first fragment
    file_ids, file_of = np.unique(present >> PLACE_BITS, return_inverse=True)
    sql = "SELECT path, size FROM files WHERE id IN carray(?) ORDER BY id"
    files = list(db.execute(sql, (id_array(file_ids.tolist()),)))
    paths, sizes = [path for path, _ in files], np.array([size for _, size in files], float)
    fragments = [Fragment(*row[1:]) for row in rows]
    return Candidates(file_ids, paths, sizes, present, fragments, file_of, similarity[ids.searchsorted(present)])


def _files_within(db: apsw.Connection, request: Search) -> Ids:
    sql = """SELECT id FROM files WHERE instr(path, ?) = 1
             AND EXISTS (SELECT 1 FROM json_each(?) WHERE instr(lower('/' || files.path), lower(value)))"""
    parts = ["" if part == "." else part.removeprefix("./") for part in request.partial_paths or [""]]
    rows = db.execute(sql, (request.folder and f"{request.folder}/", json.dumps(parts)))
    return np.array([number for (number,) in rows], np.int64)


def _by_words(db: apsw.Connection, matches: Matches, allowed: Ids | None, k: int) -> Ids:
    parts = [scaled(matches.words.values), scaled(matches.names.values) / 2, 2 * matches.defines.values]
    promise = list(map(Sparse, (matches.words.ids, matches.names.ids, matches.defines.ids), parts))
    best = Sparse.total([part.grouped(PLACE_BITS, np.maximum) for part in promise])
    whole = Sparse.summed(
        [(term.file_counts.ids, term.file_weight * saturated(term.file_counts.values)) for term in matches.terms]
    )
    files = Sparse.summed([(part.ids, scaled(part.values)) for part in (best, whole, matches.paths)])
    if allowed is not None:
        kept = np.isin(files.ids, allowed)
        files = Sparse(files.ids[kept], files.values[kept])
    file_ids = np.sort(_top_files(db, files, max(FILES, 2 * k)))

    within = Sparse.total([part.in_files(file_ids) for part in promise])
    ids, values = within.ids, within.values
    order = np.lexsort((-values, ids >> PLACE_BITS))
    owners = ids[order] >> PLACE_BITS
    best_of_each = ids[order][np.arange(len(owners)) - owners.searchsorted(owners) < FRAGMENTS_A_FILE]
    by_path_alone = np.setdiff1d(file_ids, owners) << PLACE_BITS
    return np.unique(np.concatenate((best_of_each, _top_fragments(ids, values, max(FRAGMENTS, 2 * k)), by_path_alone)))


def _top_fragments(ids: Ids, values: Scores, count: int) -> Ids:
    """About `count` of them. Ids depend on the order of past edits, so of equals the earlier in its file is taken."""
    if len(ids) <= count:
        return ids
    values = values - 1e-12 * (ids & LAST_PLACE)
    return ids[np.flatnonzero(values >= np.partition(values, -count)[-count])]


def _top_files(db: apsw.Connection, files: Sparse, count: int) -> Ids:
    """Of equals, the first by path."""
    if len(files.ids) <= count:
        return files.ids
    least = np.partition(files.values, -count)[-count]
    above, tied = files.ids[files.values > least], files.ids[files.values == least]
    sql = "SELECT id FROM files WHERE id IN carray(?) ORDER BY path LIMIT ?"
    return np.concatenate((above, [number for (number,) in db.execute(sql, (apsw.carray(tied), count - len(above)))]))


def _with_vectors(db: apsw.Connection, ids: Ids, query: Vectors, allowed: Ids | None, k: int) -> tuple[Ids, Scores]:
    near = vectors.nearest(db, query, max(PASSAGES, k), None if allowed is None else allowed.tolist())
    found, members = vectors.of_fragments(db, ids.tolist() + near)
    similarity = Sparse(found, np.einsum("ij,j", members, query, dtype=float))
    nearest = _top_fragments(found, similarity.values, max(NEAREST_FRAGMENTS, k))
    ids = np.union1d(ids, nearest[similarity.at(nearest) > 0])
    return ids, np.where(np.isin(ids, found), similarity.at(ids), np.nan)
