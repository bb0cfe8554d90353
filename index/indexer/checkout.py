"""The local index, as a team's client sees it, and its replica on the server."""

import secrets
from collections.abc import Mapping
from hashlib import sha256

from common.folders import save_private
from index.embedding.backfill import Backfill
from index.fragments import splitter
from index.store import files
from index.store.database import PLACE_BITS, totals
from index.store.paths import index_folder
from index.team.connection import TeamConnection
from index.team.keys import TeamKeys
from index.team.replica import Replica
from index.team.settings import TeamSettings
from index.tree import scan


class LocalIndex:
    """Every method blocks, and may be called from any thread."""

    fragment_format = splitter.FORMAT

    def __init__(self, backfill: Backfill) -> None:
        self._backfill, self._store = backfill, backfill.store
        self.root = backfill.root
        self.embedder_id, self.dimensions = backfill.embedder.identity, backfill.embedder.dimensions

    def files(self) -> list[tuple[str, bytes, bytes]]:
        """Each file's path, node hash and content hash, from one state of the index."""
        with self._store.reading() as db:
            return list(db.execute("SELECT path, node, hash FROM files WHERE NOT is_draft"))

    def content(self, path: str) -> bytes | None:
        found = scan.read(self.root, path)
        return found.source if found else None

    def fragment_hashes(self, path: str, file_hash: bytes) -> list[bytes] | None:
        """None if the index has moved on from that version of the file."""
        with self._store.reading() as db:
            file_id = db.execute("SELECT id FROM files WHERE path = ? AND node = ?", (path, file_hash)).get
            if file_id is None:
                return None
            sql = "SELECT hash FROM fragments WHERE id BETWEEN ? AND ? ORDER BY id"
            return [digest for (digest,) in db.execute(sql, files.id_range(file_id))]

    def unembedded_paths(self) -> list[str]:
        with self._store.reading() as db:
            sql = f"SELECT path FROM files WHERE id IN (SELECT id >> {PLACE_BITS} FROM unembedded)"
            return [path for (path,) in db.execute(sql)]

    def vectors(self, path: str) -> dict[bytes, bytes]:
        """Those that a file's fragments have so far."""
        with self._store.reading() as db:
            if totals(db).embedder != self.embedder_id or not (known := files.known(db, path)):
                return {}
            sql = "SELECT hash, vector FROM fragments JOIN vectors USING (id) WHERE id BETWEEN ? AND ?"
            return dict(db.execute(sql, files.id_range(known.id)))

    def add_vectors(self, found: Mapping[bytes, bytes]) -> None:
        self._backfill.adopt(found)


def join(local: LocalIndex, settings: TeamSettings) -> Replica:
    keys = TeamKeys(settings.key)
    # Random, so that a token alone opens none of its owner's indexes. It goes when the local index does.
    path = index_folder(local.root) / "team-checkout-1"
    if not path.exists():
        save_private(path, secrets.token_bytes(32))
    name = sha256(path.read_bytes() + keys.space(local.embedder_id, local.fragment_format)).hexdigest()
    return Replica(local, keys, TeamConnection(settings.url, settings.token), name)
