"""Storage in one SQLite file, with sqlite-vec's distances."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import apsw
import numpy as np

from common.database import transaction
from index.store.database import connect_wal, with_vectors
from index.team.server.database import Transaction, Unavailable, marks


class _SqliteTransaction:
    hamming = "vec_distance_hamming(vec_bit(simhash), vec_bit(?))"
    distance = "vec_distance_l2(vector, ?)"

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db
        self.types = {"id": "INTEGER PRIMARY KEY AUTOINCREMENT", "bytes": "BLOB", "bits": "BLOB", "vector": "BLOB"}

    def run(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self._db.execute(sql, parameters).fetchall()

    def insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self._db.executemany(f"INSERT INTO {table} VALUES {marks(rows[0])}", rows)

    def exclude_upkeep(self, alone: bool) -> None:
        """Every writer here is alone."""

    def bits(self, simhash: bytes) -> object:
        return simhash

    def vector(self, packed: bytes) -> object:
        return np.frombuffer(packed, "<f2").astype(np.float32).tobytes()  # sqlite-vec has no float16

    def packed(self, column: Any) -> bytes:
        return np.frombuffer(column, np.float32).astype("<f2").tobytes()


class Sqlite:
    def __init__(self, folder: Path) -> None:
        self._path = folder / "team.sqlite"
        self._idle: list[apsw.Connection] = []
        self._writing = threading.Lock()  # SQLite's own waiting is by sleeping, and is not fair

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[Transaction]:
        try:
            try:
                db = self._idle.pop()
            except IndexError:
                db = with_vectors(connect_wal(self._path, foreign_keys=True, secure_delete="fast"))
            try:
                with self._writing if writes else nullcontext(), transaction(db, "IMMEDIATE" if writes else "DEFERRED"):
                    yield _SqliteTransaction(db)
            finally:
                self._idle.append(db)
        except apsw.Error as error:
            raise Unavailable(f"{self._path}: {error}") from None

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
