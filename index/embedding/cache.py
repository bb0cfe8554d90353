"""Vectors by the hash of their text, shared by all of one person's projects, branches and clones."""

import hashlib
import os
import threading
from collections.abc import Iterable, Mapping

import apsw

from common.database import DAMAGE, transaction
from index.store.database import connect_wal
from index.store.paths import embeddings_folder, remove_database

FORMAT = 1
MAX_VECTORS = 2_000_000


class VectorCache:
    """One file for each model and number of dimensions. Past its limit, the oldest vectors go."""

    def __init__(self, identity: str) -> None:
        self.path = embeddings_folder() / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}-{FORMAT}.sqlite"
        self._lock = threading.Lock()
        try:
            self._db = self._open()
        except DAMAGE:
            remove_database(self.path)
            self._db = self._open()

    def _open(self) -> apsw.Connection:
        db = connect_wal(self.path)
        db.execute("CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, hash BLOB UNIQUE, vector BLOB)")
        db.pragma("user_version", FORMAT)
        os.utime(self.path)  # which shows `prune` that it is in use
        return db

    def get(self, hashes: Iterable[bytes]) -> dict[bytes, bytes]:
        if not (wanted := tuple(hashes)):
            return {}
        with self._lock:
            sql = "SELECT hash, vector FROM vectors WHERE hash IN carray(?)"
            return dict(self._db.execute(sql, (apsw.carray(wanted),)))

    def put(self, packed: Mapping[bytes, bytes]) -> None:
        with self._lock, transaction(self._db) as db:
            db.executemany("INSERT OR IGNORE INTO vectors (hash, vector) VALUES (?, ?)", packed.items())
            db.execute("DELETE FROM vectors WHERE id <= (SELECT max(id) FROM vectors) - ?", (MAX_VECTORS,))
