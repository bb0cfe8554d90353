"""One checkout's index on the team's server: borrowing vectors from it, and bringing it up to date."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple, Protocol, TypeVar

from common.batches import batched
from common.errors import WtermError
from index.team import protocol
from index.team.connection import COMMIT_SECONDS, Superseded, TeamConnection
from index.team.keys import TeamKeys
from index.team.protocol import MAX_BYTES, MAX_NODES, TAG_BYTES, Done, Fetch, Fetched, FileVectors, Leaf, Message
from index.team.tree import EMPTY, ROOT, Tree, is_leaf, simhash

Item = TypeVar("Item")
Reply = TypeVar("Reply", bound=Message)


class Checkout(Protocol):
    """The local index. Vectors are packed as on the wire, and keyed by their fragment's hash."""

    @property
    def embedder_id(self) -> str: ...
    @property
    def dimensions(self) -> int: ...
    @property
    def fragment_format(self) -> int: ...
    def files(self) -> Iterable[tuple[str, bytes, bytes]]: ...
    def content(self, path: str) -> bytes | None: ...
    def fragment_hashes(self, path: str, file_hash: bytes) -> list[bytes] | None: ...
    def unembedded_paths(self) -> list[str]: ...
    def vectors(self, path: str) -> dict[bytes, bytes]: ...
    def add_vectors(self, found: Mapping[bytes, bytes]) -> None: ...


class SharedFile(NamedTuple):
    path: str
    file_hash: bytes
    content_hash: bytes
    sealed: bytes

    @property
    def tag(self) -> bytes:
        return self.sealed[:TAG_BYTES]


@dataclass
class Sync:
    number: int
    server_root: bytes
    proved_root: bytes | None = None  # the local root once every difference has been sent
    unknown: list[bytes] = field(default_factory=list)


def batches(items: Iterable[Item], size: Callable[[Item], int] = lambda item: 0) -> Iterator[list[Item]]:
    return batched(items, MAX_NODES, MAX_BYTES - 500, size)


class Replica:
    """Every method blocks, and raises WtermError if the server fails. Local files are only ever read."""

    def __init__(self, checkout: Checkout, keys: TeamKeys, connection: TeamConnection, name: str) -> None:
        self._checkout, self._keys, self._connection, self._name = checkout, keys, connection, name
        self._tree = Tree()
        self._by_path: dict[str, SharedFile] = {}
        self._by_tag: dict[bytes, SharedFile] = {}
        self._sync: Sync | None = None
        self._busy = threading.Lock()
        self.is_copying = False

    def borrow(self) -> None:
        """Prove the files, and copy the vectors that the team has for them."""
        with self._busy:
            self._sync = None
            self._refresh()
            sync, has_base = self._open()
            if has_base or sync.server_root != EMPTY:
                try:
                    self.is_copying = True
                    self._prove(sync)
                    self._copy(set(sync.unknown))
                finally:
                    self.is_copying = False
            self._sync = sync

    def publish(self) -> None:
        """Make the server's tree equal to the local one."""
        with self._busy:
            try:
                self._publish()
            except Superseded:
                self._publish()

    def search(self, vector: bytes, k: int) -> None:
        """Copy the vectors nearest to a query ahead of the rest."""
        found: dict[bytes, bytes] = {}
        for hit in self._call("query", protocol.VectorQuery(vector, k), protocol.VectorHits).hits:
            if entry := self._by_path.get(self._keys.unseal(hit.path) or ""):
                found |= self._usable(entry, {hit.fragment: hit.vector})
        self._checkout.add_vectors(found)

    def _call(self, verb: str, message: Message, reply: type[Reply]) -> Reply:
        return self._connection.call(f"indexes/{self._name}/{verb}", message, reply)

    def _refresh(self) -> None:
        """Follow the local index. Only files that changed are hashed and sealed again."""
        gone, changes = set(self._by_path), dict[bytes, bytes | None]()
        for path, file_hash, content_hash in self._checkout.files():
            gone.discard(path)
            if (known := self._by_path.get(path)) is None or known.file_hash != file_hash:
                entry = SharedFile(path, file_hash, content_hash, self._keys.seal(path))
                self._by_path[path] = self._by_tag[entry.tag] = entry
                changes[entry.tag] = self._keys.leaf_hash(file_hash)
        self._tree.change(changes)
        self._leave_out([self._by_path[path].tag for path in gone])

    def _leave_out(self, tags: list[bytes]) -> None:
        for tag in tags:
            del self._by_path[self._by_tag.pop(tag).path]
        self._tree.change(dict.fromkeys(tags))

    def _open(self) -> tuple[Sync, bool]:
        checkout = self._checkout
        space = self._keys.space(checkout.embedder_id, checkout.fragment_format)
        message = protocol.Open(space, checkout.dimensions, simhash(self._tree.leaves.values()), self._keys.fingerprint)
        opened = self._call("open", message, protocol.Opened)
        return Sync(opened.sync, opened.root), opened.has_base

    def _differences(self, server_root: bytes) -> tuple[list[bytes], list[bytes]]:
        """The leaves that the server lacks or has otherwise, and those that only it has. Breadth first."""
        if server_root == EMPTY:
            return list(self._tree.leaves), []
        changed: list[bytes] = []
        removed: list[bytes] = []
        level = [ROOT] if server_root != self._tree.root else []
        while level:
            below = []
            for branch, theirs in self._listings(level):
                ours = self._tree.children(branch)
                for name in ours.keys() | theirs.keys():
                    if name not in theirs:
                        changed += self._tree.leaves_under(name)
                    elif theirs[name] == ours.get(name):
                        continue
                    elif is_leaf(name):
                        (changed if name in ours else removed).append(name)
                    elif len(name) == len(branch) + 1:
                        below.append(name)
            level = below
        return changed, removed

    def _listings(self, branches: list[bytes]) -> Iterator[tuple[bytes, dict[bytes, bytes]]]:
        done = 0
        while done < len(branches):
            wanted = branches[done : done + MAX_NODES // 4]
            answered = self._call("list", protocol.ListChildren(wanted), protocol.Children).children
            yield from zip(wanted, answered, strict=False)
            done += _progress(len(answered))

    def _prove(self, sync: Sync) -> None:
        changed, removed = self._differences(sync.server_root)
        for leaves in batches(self._proofs(changed, removed), lambda leaf: len(leaf.path) + 80):
            sent = {leaf.path[:TAG_BYTES] for leaf in leaves}
            sync.unknown += sent.intersection(
                self._call("prove", protocol.Prove(sync.number, leaves), protocol.Proved).unknown
            )
        self._remove(sync, removed)
        sync.proved_root = self._tree.root

    def _proofs(self, tags: list[bytes], removed: list[bytes]) -> Iterator[Leaf]:
        """A file that has changed since it was indexed is left out until the next sync."""
        for tag in tags:
            entry = self._by_tag[tag]
            content = self._checkout.content(entry.path)
            if content is not None and sha256(content).digest() == entry.content_hash:
                yield Leaf(entry.sealed, self._tree.leaves[tag], self._keys.proof(content))
            else:
                self._leave_out([tag])
                removed.append(tag)

    def _remove(self, sync: Sync, tags: list[bytes]) -> None:
        for batch in batches(tags):
            self._call("prove", protocol.Prove(sync.number, removed=batch), protocol.Proved)

    def _fetch(self, tags: list[bytes], ids_only: bool = False) -> Iterator[list[FileVectors]]:
        done = 0
        while done < len(tags):
            fetched = self._call("fetch", Fetch(tags[done : done + MAX_NODES], ids_only), Fetched)
            yield fetched.files
            done += _progress(fetched.answered)

    def _copy(self, unknown: set[bytes]) -> None:
        entries = filter(None, map(self._by_path.get, self._checkout.unembedded_paths()))
        for files in self._fetch([entry.tag for entry in entries if entry.tag not in unknown]):
            found: dict[bytes, bytes] = {}
            for file in files:
                if entry := self._by_tag.get(file.tag):
                    found |= self._usable(entry, dict(zip(file.fragments, file.vectors, strict=False)))
            self._checkout.add_vectors(found)

    def _usable(self, entry: SharedFile, offered: dict[bytes, bytes]) -> dict[bytes, bytes]:
        """Of the vectors that the server offers by fragment id, those of this file's fragments, by their hash."""
        if not protocol.are_sound(list(offered.values()), self._checkout.dimensions):
            raise WtermError("the team's server sent malformed vectors")
        hashes = self._checkout.fragment_hashes(entry.path, entry.file_hash) or []
        return {digest: offered[name] for digest in hashes if (name := self._keys.fragment_id(digest)) in offered}

    def _publish(self) -> None:
        sync, self._sync = self._sync, None
        self._refresh()
        if sync is None or sync.proved_root not in (None, self._tree.root):
            sync, _ = self._open()
        if sync.proved_root is None:
            self._prove(sync)
        unready: list[bytes] = []
        dimensions = self._checkout.dimensions
        uploads = self._uploads(sync, unready)
        for files in batches(uploads, lambda file: protocol.file_bytes(len(file.fragments), dimensions)):
            self._call("upload", protocol.Upload(sync.number, files), Done)
        self._leave_out(unready)
        self._remove(sync, unready)
        commit = protocol.Commit(sync.number, self._tree.root, simhash(self._tree.leaves.values()))
        self._connection.call(f"indexes/{self._name}/commit", commit, Done, COMMIT_SECONDS)

    def _uploads(self, sync: Sync, unready: list[bytes]) -> Iterator[FileVectors]:
        """The files that the server lacks, less the vectors that it has from their last version."""
        earlier = self._fetch(sync.unknown, ids_only=True) if sync.server_root != EMPTY else ()
        kept = {file.tag: set(file.fragments) for files in earlier for file in files}
        for tag in sync.unknown:
            entry = self._by_tag[tag]
            hashes = self._checkout.fragment_hashes(entry.path, entry.file_hash)
            shared = list(dict.fromkeys(hashes or ()))[: protocol.max_fragments(self._checkout.dimensions)]
            vectors = self._checkout.vectors(entry.path)
            if hashes is None or not vectors.keys() >= set(shared):
                unready.append(tag)
                continue
            names = list(map(self._keys.fragment_id, shared))
            old = kept.get(tag, ())
            yield FileVectors(
                tag,
                names,
                [b"" if name in old else vectors[digest] for name, digest in zip(names, shared, strict=True)],
            )


def _progress(answered: int) -> int:
    if answered < 1:
        raise WtermError("the team's server gave an empty answer")
    return answered
