"""The Merkle tree that is synced.

Its leaves are the files, named by the tags of their sealed paths. Its branches are not the project's folders, but the
first one, two and three hex digits of those tags. So the server learns nothing of the project's layout, and a
change costs the same in a folder of 50,000 files as in one of five.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import sha256

import numpy as np

from index.team.protocol import TAG_BYTES

ROOT = b""
DEPTH = 3


def is_leaf(name: bytes) -> bool:
    return len(name) == TAG_BYTES


def parent_of(name: bytes) -> bytes:
    return name.hex()[:DEPTH].encode() if is_leaf(name) else name[:-1]


def branch_hash(children: Mapping[bytes, bytes]) -> bytes:
    return sha256(b"".join(name + digest for name, digest in sorted(children.items()))).digest()


EMPTY = branch_hash({})


def simhash(hashes: Iterable[bytes]) -> bytes:
    """Each bit is a vote among the hashes, so the more files two trees share, the fewer bits differ."""
    rows = np.frombuffer(b"".join(set(hashes)), np.uint8).reshape(-1, 32)
    votes = [np.unpackbits(rows[:, [column]], axis=1).sum(axis=0) for column in range(32)]
    return np.packbits(2 * np.concatenate(votes) > len(rows)).tobytes()


class Tree:
    """The client's side."""

    def __init__(self) -> None:
        self.root = EMPTY
        self.leaves: dict[bytes, bytes] = {}
        self._children: dict[bytes, dict[bytes, bytes]] = defaultdict(dict)

    def children(self, branch: bytes) -> Mapping[bytes, bytes]:
        return self._children.get(branch, {})

    def leaves_under(self, name: bytes) -> list[bytes]:
        return [name] if is_leaf(name) else [leaf for child in self.children(name) for leaf in self.leaves_under(child)]

    def change(self, leaves: Mapping[bytes, bytes | None]) -> None:
        """Set these leaves' hashes, or remove them, and rehash only what lies above them."""
        for tag, digest in leaves.items():
            _put(self.leaves, tag, digest)
        changed = leaves
        while changed and ROOT not in changed:
            for name, digest in changed.items():
                _put(self._children[parent_of(name)], name, digest)
            parents = {parent_of(name) for name in changed}
            changed = {name: branch_hash(self._children[name]) if self._children[name] else None for name in parents}
        if changed:
            self.root = changed[ROOT] or EMPTY


def _put(hashes: dict[bytes, bytes], name: bytes, digest: bytes | None) -> None:
    if digest:
        hashes[name] = digest
    else:
        hashes.pop(name, None)
