"""The local index, as a team's client sees it. Every method blocks, and may be called from any thread."""

from collections.abc import Iterable, Iterator, Mapping

from index import fragments
from index.embedding.filling import Filler
from index.store import files, vectors
from index.store.vectors import Vectors
from index.tree import merkle
from index.tree.merkle import Node


class LocalIndex:
    fragment_format = fragments.FORMAT

    def __init__(self, filler: Filler) -> None:
        self._filler, self._store = filler, filler.store
        self.root = filler.root
        self.embedder_id, self.dimensions = filler.embedder.identity, filler.embedder.dimensions

    def root_hash(self) -> bytes:
        with self._store.reading() as db:
            return merkle.root_hash(db)

    def children(self, folder: str) -> list[Node]:
        with self._store.reading() as db:
            return merkle.children(db, folder)

    def files(self) -> Iterator[tuple[str, bytes, bytes]]:
        """Each file's path, node hash and content hash, from one state of the index."""
        with self._store.reading() as db:
            return iter(db.execute("SELECT path, node, hash FROM files ORDER BY path").fetchall())

    def fragment_hashes(self, path: str) -> list[bytes]:
        with self._store.reading() as db:
            if not (known := files.known(db, path)):
                return []
            sql = "SELECT hash FROM fragments WHERE id BETWEEN ? AND ? ORDER BY id"
            return [digest for (digest,) in db.execute(sql, files.id_range(known.id))]

    def missing(self) -> set[bytes]:
        """The hashes of the fragments that have no vector."""
        with self._store.reading() as db:
            return {digest for (digest,) in db.execute("SELECT hash FROM unembedded")}

    def vectors(self, hashes: Iterable[bytes]) -> dict[bytes, Vectors]:
        return {digest: vectors.unpack([packed])[0] for digest, packed in self._filler.cache.get(hashes).items()}

    def add_vectors(self, found: Mapping[bytes, Vectors]) -> None:
        self._filler.adopt({digest: vectors.pack(vector) for digest, vector in found.items()})
