"""The index's vectors, all of one embedder.

Each fragment's vector is kept for exact scoring. sqlite-vec reads all that it holds at every search, so it holds
little: for each passage of eight fragments, the signs of their mean along 1,024 fixed directions. Near vectors share
most signs, which is enough to find the places worth scoring.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import apsw
import numpy as np
from numpy.typing import NDArray

from index.store.database import PLACE_BITS, add_to_totals, totals

Vectors = NDArray[np.float32]

PASSAGE_BITS = 3
_SIGNS = 1024
_CHUNK_ROWS = 256


class Unembedded(NamedTuple):
    id: int
    hash: bytes
    path: str
    start_byte: int
    end_byte: int


def pack(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def unpack(packed: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(packed), "<f2").reshape(len(packed), -1).astype(np.float32)


def unit(vectors: Vectors) -> Vectors:
    """Scaled to length one. A zero vector stays as it is."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12), np.float32)


def use_embedder(db: apsw.Connection, identity: str, dimensions: int) -> None:
    """Drop the vectors of any other embedder."""
    if totals(db).embedder != identity:
        db.execute("INSERT INTO unembedded SELECT id, hash FROM vectors CROSS JOIN fragments USING (id)")
        db.execute("DELETE FROM vectors")
        db.execute("UPDATE totals SET vectors = 0, embedder = ?, dimensions = ?", (identity, dimensions))
        _rebuild_passages(db)


def unembedded(db: apsw.Connection, limit: int, after: int = -1, newest_first: bool = False) -> list[Unembedded]:
    sql = f"""SELECT u.id, fragments.hash, path, start_byte, end_byte FROM unembedded u
              CROSS JOIN fragments ON fragments.id = u.id CROSS JOIN files ON files.id = u.id >> {PLACE_BITS}
              WHERE u.id > ? ORDER BY u.id {"DESC" if newest_first else "ASC"} LIMIT ?"""
    return list(map(Unembedded._make, db.execute(sql, (after, limit))))


def add(db: apsw.Connection, identity: str, packed: Mapping[int, bytes]) -> None:
    """Give fragments their vectors, unless they or the embedder have been replaced in the meantime."""
    if not packed or totals(db).embedder != identity:
        return
    sql = "DELETE FROM unembedded WHERE id IN carray(?) RETURNING id"
    waiting = sorted(number for (number,) in db.execute(sql, (id_array(packed),)))
    db.executemany("INSERT INTO vectors VALUES (?, ?)", [(number, packed[number]) for number in waiting])
    add_to_totals(db, vectors=len(waiting))
    passages = sorted({number >> PASSAGE_BITS for number in waiting})
    _delete_passages(db, passages)
    _insert_passages(db, passages)


def remove(db: apsw.Connection, id_ranges: list[tuple[int, int]]) -> None:
    db.executemany("DELETE FROM unembedded WHERE id BETWEEN ? AND ?", id_ranges)
    if removed := list(db.executemany("DELETE FROM vectors WHERE id BETWEEN ? AND ? RETURNING id", id_ranges)):
        add_to_totals(db, vectors=-len(removed))
        _delete_passages(db, sorted({number >> PASSAGE_BITS for (number,) in removed}))


def compact(db: apsw.Connection) -> None:
    """sqlite-vec keeps the space of deleted rows, and reads it at every search, until its table is made anew."""
    now = totals(db)
    if now.dead_passages > max(_CHUNK_ROWS, now.vectors >> PASSAGE_BITS + 1, now.files // 2):
        _rebuild_passages(db)


def nearest(db: apsw.Connection, query: Vectors, count: int, among: Iterable[int] | None = None) -> list[int]:
    """The ids that about the `count` nearest passages span, optionally within some files."""
    sql = "SELECT rowid, distance FROM passages WHERE signs MATCH vec_bit(?) AND k = ?"
    bindings: list[Any] = [_signs(query).tobytes(), count + 1]
    if among is not None:
        sql += f""" AND rowid IN (SELECT DISTINCT fragments.id >> {PASSAGE_BITS} FROM carray(?) CROSS JOIN fragments
                    ON fragments.id >= value << {PLACE_BITS} AND fragments.id < value + 1 << {PLACE_BITS})"""
        bindings.append(id_array(among))
    rows = list(db.execute(sql, bindings))
    # Those that tie at the cut are left out, as the order of past edits would decide among them.
    nearer = [row for row in rows if len(rows) <= count or row[1] < rows[-1][1]]
    return _spanned(passage for passage, _ in nearer or rows)


def of_fragments(db: apsw.Connection, ids: Iterable[int]) -> tuple[NDArray[np.int64], Vectors]:
    """Those of the ids that have a vector, in order, and their vectors."""
    rows = list(db.execute("SELECT id, vector FROM vectors WHERE id IN carray(?) ORDER BY id", (id_array(ids),)))
    found = np.array([number for number, _ in rows], np.int64)
    return found, unpack([vector for _, vector in rows]) if rows else np.empty((0, totals(db).dimensions), np.float32)


def id_array(ids: Iterable[int]) -> "apsw.CArrayBinding":
    """Ids as one value for SQL's `carray`, which takes no empty array."""
    return apsw.carray(np.array([-1, *ids], np.int64))


def _signs(vectors: Vectors) -> NDArray[np.uint8]:
    return np.packbits(vectors @ _directions(vectors.shape[-1]) > 0, axis=-1)


@cache
def _directions(dimensions: int) -> Vectors:
    # RandomState, since numpy promises that its numbers will never change.
    return np.random.RandomState(0).standard_normal((dimensions, _SIGNS)).astype(np.float32)


def _spanned(passages: Iterable[int]) -> list[int]:
    return [passage << PASSAGE_BITS | place for passage in passages for place in range(2**PASSAGE_BITS)]


def _delete_passages(db: apsw.Connection, passages: list[int]) -> None:
    deleted = 0
    for passage in passages:
        db.execute("DELETE FROM passages WHERE rowid = ?", (passage,))
        deleted += db.changes()
    add_to_totals(db, dead_passages=deleted)


def _insert_passages(db: apsw.Connection, passages: list[int]) -> None:
    ids, members = of_fragments(db, _spanned(passages))
    if len(ids):
        present, starts = np.unique(ids >> PASSAGE_BITS, return_index=True)
        rows = zip(present.tolist(), map(bytes, _signs(np.add.reduceat(members, starts))), strict=True)
        db.executemany("INSERT INTO passages (rowid, signs) VALUES (?, vec_bit(?))", rows)


def _rebuild_passages(db: apsw.Connection) -> None:
    db.execute("DROP TABLE IF EXISTS passages; UPDATE totals SET dead_passages = 0")
    db.execute(f"CREATE VIRTUAL TABLE passages USING vec0(signs bit[{_SIGNS}], chunk_size={_CHUNK_ROWS})")
    passages = [passage for (passage,) in db.execute(f"SELECT DISTINCT id >> {PASSAGE_BITS} FROM vectors ORDER BY 1")]
    for start in range(0, len(passages), 1000):
        _insert_passages(db, passages[start : start + 1000])
