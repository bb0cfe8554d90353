"""What a team's clients and its server say to each other: MessagePack over HTTP, under /v1."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

MAX_NODES = 500
MAX_BYTES = 4_000_000
MAX_FILES = 500_000
MAX_DIMENSIONS = 8_192
MAX_HITS = 100
MEDIA_TYPE = "application/vnd.msgpack"

TAG_BYTES = 16
FRAGMENT_ID_BYTES = 16

Hash = Annotated[bytes, Meta(min_length=32, max_length=32)]
Tag = Annotated[bytes, Meta(min_length=TAG_BYTES, max_length=TAG_BYTES)]  # how a sealed path starts
FragmentId = Annotated[bytes, Meta(min_length=FRAGMENT_ID_BYTES, max_length=FRAGMENT_ID_BYTES)]
SealedPath = Annotated[bytes, Meta(min_length=TAG_BYTES + 1, max_length=4_200)]
SyncNumber = Annotated[int, Meta(ge=1, le=2**62)]
_BATCH = Meta(max_length=MAX_NODES)


class Message(Struct):
    """A map, to which later versions may add fields."""


class ArrayMessage(Struct, array_like=True):
    """An array, as a message may hold hundreds."""


class Open(Message):
    """Starts a sync, and abandons any that is under way."""

    space: Hash  # stands for the team key, the embedder and the fragment format
    dimensions: Annotated[int, Meta(ge=1, le=MAX_DIMENSIONS)]
    simhash: Hash
    fingerprint: Hash | None = None  # of the team key


class Opened(Message):
    sync: SyncNumber
    root: Hash  # of the last sync that was completed
    has_base: bool  # whether this index starts from a similar one


class ListChildren(Message):
    branches: Annotated[list[Annotated[bytes, Meta(max_length=3)]], _BATCH]


class Children(Message):
    children: list[dict[bytes, bytes]]  # names and hashes, for as many of the branches as a batch holds


class Leaf(ArrayMessage):
    path: SealedPath
    hash: Hash
    proof: Hash


class Prove(Message):
    sync: SyncNumber
    leaves: Annotated[list[Leaf], _BATCH] = []
    removed: Annotated[list[Tag], _BATCH] = []


class Proved(Message):
    unknown: list[Tag]  # the leaves for which the server has no vectors


class Fetch(Message):
    tags: Annotated[list[Tag], _BATCH]
    ids_only: bool = False  # for the version of the last completed sync, whose vectors need no second upload


class FileVectors(ArrayMessage):
    tag: Tag
    fragments: list[FragmentId]
    vectors: list[bytes]  # little-endian float16. In an upload, an empty one is kept from the file's last version.


class Fetched(Message):
    files: list[FileVectors]
    answered: int  # how many of the tags a batch held


class Upload(Message):
    sync: SyncNumber
    files: Annotated[list[FileVectors], _BATCH]


class Commit(Message):
    sync: SyncNumber
    root: Hash
    simhash: Hash


class VectorQuery(Message):
    vector: bytes
    k: Annotated[int, Meta(ge=1, le=MAX_HITS)]


class VectorHit(ArrayMessage):
    path: SealedPath
    fragment: FragmentId
    vector: bytes


class VectorHits(Message):
    hits: list[VectorHit]


class Identify(Message):
    fingerprint: Hash | None = None


class Identity(Message):
    team: str
    name: str
    # The team's members, this one included, by whether they last synced with the key that was asked about.
    same_key: list[str] = []
    other_key: list[str] = []
    alone: bool = False  # teammates have indexes, but none in the space of this member's latest


class Done(Message):
    pass


class Failure(Message):
    error: str


def file_bytes(fragments: int, dimensions: int) -> int:
    """No less than a file takes in a message."""
    return 32 + fragments * (FRAGMENT_ID_BYTES + 2 * dimensions + 8)


def max_fragments(dimensions: int) -> int:
    """How many of a file's fragments are shared: as many as one batch holds."""
    return (MAX_BYTES - 1_000) // (file_bytes(1, dimensions) - 32)


def are_sound(vectors: list[bytes], dimensions: int) -> bool:
    """Whether each has the right size and a length of one, or is zero, as for a text of unknown words."""
    if any(len(vector) != 2 * dimensions for vector in vectors):
        return False
    numbers = np.frombuffer(b"".join(vectors), "<f2").reshape(-1, dimensions)
    if not np.isfinite(numbers).all():
        return False
    lengths = np.linalg.norm(numbers.astype(np.float32), axis=1)
    return bool(((abs(lengths - 1) < 0.01) | (lengths == 0)).all())
