"""The Merkle tree: directory, file, fragment. Its nodes are rows of the index, so it lasts between runs."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Literal, NamedTuple

import apsw

from index.tree.scan import ancestors


class Node(NamedTuple):
    name: str
    kind: Literal["dir", "file"]
    hash: bytes


def file_hash(content_hash: bytes, fragment_hashes: Iterable[bytes]) -> bytes:
    return sha256(b"".join((b"file\0", content_hash, *fragment_hashes))).digest()


def folder_hash(nodes: Iterable[Node]) -> bytes:
    return sha256(
        b"dir\0" + b"".join(f"{kind} {name}\0".encode() + hash for name, kind, hash in sorted(nodes))
    ).digest()


def children(db: apsw.Connection, folder: str) -> list[Node]:
    sql = """SELECT substr(path, ?2), 'dir', hash FROM folders WHERE parent = ?1
             UNION ALL SELECT substr(path, ?2), 'file', node FROM files WHERE folder = ?1"""
    return sorted(map(Node._make, db.execute(sql, (folder, len(folder) + 2 if folder else 1))))


def root_hash(db: apsw.Connection) -> bytes:
    return db.execute("SELECT hash FROM folders WHERE path = ''").get or folder_hash(())


def rehash_above(db: apsw.Connection, paths: Iterable[str]) -> None:
    """Recompute the folders above these changed files, and no others. A folder with no file in it has no node."""
    for folder in sorted({folder for path in paths for folder in ancestors(path)}, key=len, reverse=True):
        if nodes := children(db, folder):
            row = (folder, next(ancestors(folder), None), folder_hash(nodes))
            db.execute("INSERT OR REPLACE INTO folders (path, parent, hash) VALUES (?, ?, ?)", row)
        else:
            db.execute("DELETE FROM folders WHERE path = ?", (folder,))
