"""Gives the index's fragments their vectors: from the cache where it has them, and from the model otherwise."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from hashlib import sha256
from pathlib import Path

import apsw
import numpy as np

from common.errors import WtermError
from index.embedding.cache import VectorCache
from index.embedding.embedder import Embedder
from index.fragments.splitter import fragment_text
from index.store import vectors
from index.store.database import Store, totals
from index.store.vectors import Unembedded, Vectors
from index.tree import scan

_CACHE_BATCH = 2_000


class Backfill:
    """Every method blocks."""

    def __init__(self, root: Path, store: Store, embedder: Embedder) -> None:
        self.root, self.store, self.embedder = root, store, embedder
        self.cache = VectorCache(embedder.identity)
        self._looked_up_to = -1

    def owns_the_vectors(self) -> bool:
        with self.store.reading() as db:
            return totals(db).embedder == self.embedder.identity

    def adopt_cached(self) -> None:
        """Look in the cache for the fragments that are new since the last call."""
        if not self.owns_the_vectors():
            with self.store.writing() as db:
                vectors.use_embedder(db, self.embedder.identity, self.embedder.dimensions)
            self._looked_up_to = -1
        while True:
            with self.store.reading() as db:
                waiting = vectors.unembedded(db, _CACHE_BATCH, self._looked_up_to)
            if not waiting:
                return
            self._save(waiting, self.cache.get({fragment.hash for fragment in waiting}))
            self._looked_up_to = waiting[-1].id

    def adopt(self, packed: Mapping[bytes, bytes]) -> None:
        """Take vectors that were made elsewhere, by the hash of their text."""
        if packed:
            self.cache.put(packed)
            with self.store.writing() as db:
                sql = "SELECT id, hash FROM unembedded WHERE hash IN carray(?)"
                found = {number: packed[digest] for number, digest in db.execute(sql, (apsw.carray(tuple(packed)),))}
                vectors.add(db, self.embedder.identity, found)

    def embed_batch(self) -> tuple[int, set[str]]:
        """Embed the newest fragments. Gives how many texts that took, and the files that have changed under us."""
        with self.store.reading() as db:
            waiting = vectors.unembedded(db, self.embedder.batch_size, newest_first=True)
        packed = self.cache.get({fragment.hash for fragment in waiting})
        read = cache(partial(scan.read, self.root))
        texts, changed = {}, set()
        for fragment in (fragment for fragment in waiting if fragment.hash not in packed):
            content = read(fragment.path)
            piece = content.source[fragment.start_byte : fragment.end_byte] if content else b""
            if sha256(piece).digest() == fragment.hash:
                texts[fragment.hash] = fragment_text(piece)
            else:
                changed.add(fragment.path)
        self._save(waiting, packed | self._made(texts))
        return len(texts), changed

    def vectors_of(self, texts: Mapping[bytes, str], most_new: int) -> dict[bytes, bytes]:
        """For texts that are not in the index, by their hashes."""
        packed = self.cache.get(set(texts))
        return packed | self._made(dict([item for item in texts.items() if item[0] not in packed][:most_new]))

    def _made(self, texts: Mapping[bytes, str]) -> dict[bytes, bytes]:
        if not texts:
            return {}
        made = dict(zip(texts, map(vectors.pack, self.embed(list(texts.values()))), strict=True))
        self.cache.put(made)
        return made

    def embed(self, texts: Sequence[str]) -> Vectors:
        made = self.embedder.embed(texts)
        if not np.isfinite(made).all():
            raise WtermError("it gave vectors that are not numbers")
        return vectors.unit(made)

    def _save(self, waiting: list[Unembedded], packed: Mapping[bytes, bytes]) -> None:
        if found := {fragment.id: packed[fragment.hash] for fragment in waiting if fragment.hash in packed}:
            with self.store.writing() as db:
                vectors.add(db, self.embedder.identity, found)
