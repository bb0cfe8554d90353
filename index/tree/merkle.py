"""The Merkle tree: directory, file, fragment. Its nodes are rows of the index, so it lasts between runs."""

from collections.abc import Iterable
from hashlib import sha256

import apsw

from common.listing import ancestors

# A folder's subfolders and its files, each as `name/hash/...` in the order of their names, which hold no slash.
# SQLite joins them, or a save would cost a Python object for every entry of every folder above it.
_ENTRIES = """SELECT
    (SELECT group_concat(entry, '/') FROM
        (SELECT substr(path, ?2) || '/' || hex(hash) AS entry FROM folders WHERE parent = ?1 ORDER BY path)),
    (SELECT group_concat(entry, '/') FROM
        (SELECT substr(path, ?2) || '/' || hex(node) AS entry FROM files WHERE folder = ?1 ORDER BY path))"""


def file_hash(content_hash: bytes, fragment_hashes: Iterable[bytes]) -> bytes:
    return sha256(b"".join((b"file\0", content_hash, *fragment_hashes))).digest()


def root_hash(db: apsw.Connection) -> bytes:
    return db.execute("SELECT hash FROM folders WHERE path = ''").get or _folder_hash("", "")


def rehash_above(db: apsw.Connection, paths: Iterable[str]) -> None:
    """Recompute the folders above these changed files, and no others. A folder with no file in it has no node."""
    for folder in sorted({folder for path in paths for folder in ancestors(path)}, key=len, reverse=True):
        folders, files = db.execute(_ENTRIES, (folder, len(folder) + 2 if folder else 1)).get
        if folders or files:
            row = (folder, next(ancestors(folder), None), _folder_hash(folders or "", files or ""))
            db.execute("INSERT OR REPLACE INTO folders (path, parent, hash) VALUES (?, ?, ?)", row)
        else:
            db.execute("DELETE FROM folders WHERE path = ?", (folder,))


def _folder_hash(folders: str, files: str) -> bytes:
    return sha256(f"dir\0{folders}\0{files}".encode()).digest()
