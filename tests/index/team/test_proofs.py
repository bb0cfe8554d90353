"""No sequence of requests returns anything of a file that the client has not proved, or of another team."""

import itertools
from contextlib import suppress

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from index.team import protocol
from index.team.protocol import FileVectors, Leaf
from index.team.server import members
from index.team.server.refusal import Refusal
from index.team.server.routes import carry_out
from index.team.tree import Tree, parent_of, simhash
from tests.index.team.teams import KEYS, digest, sources, vector_of

FILES = sources(range(4))
PATHS = sorted(FILES)
OWN_VECTOR = vector_of(digest(b"mine"))


def leaf_hash(path):
    return KEYS.leaf_hash(digest(b"node" + FILES[path]))


def fragments(path):
    return [digest(line) for line in FILES[path].splitlines()]


def tag(path):
    return KEYS.seal(path)[:16]


def root_of(leaves):
    tree = Tree()
    tree.change(leaves)
    return tree.root


WHOLE_ROOT = root_of({tag(path): leaf_hash(path) for path in PATHS})
SIMHASH = simhash(map(leaf_hash, PATHS))


class Prober:
    """Has the team key and a token, and knows every path and every hash of the tree. It has the bytes of few files."""

    def __init__(self, site, member, name):
        self.site, self.member, self.name = site, member, name
        self.sync, self.replies, self.proved, self.leaves = 1, b"", set(), {}

    def send(self, verb, message, name=None):
        with suppress(Refusal):
            body = msgspec.msgpack.encode(message)
            reply = carry_out(self.site.database, self.member, name or self.name, verb, body)
            self.replies += msgspec.msgpack.encode(reply)
            return reply

    def step(self, verb, path, other, choice):
        names = [KEYS.fragment_id(one) for one in fragments(other)]
        if verb == "open":
            self.sync = self.send("open", protocol.Open(KEYS.space("hashing", 1), 8, SIMHASH)).sync
        elif verb == "prove":
            self.proved.add(other)
            self.offer(path, other, KEYS.proof(FILES[other]))
        elif verb == "guess":
            content_hash = digest(FILES[other])
            guesses = [WHOLE_ROOT, leaf_hash(other), content_hash, KEYS.proof(content_hash)]
            self.offer(path, other, [*guesses, *(KEYS.proof(FILES[one]) for one in self.proved)][-choice])
        elif verb == "upload":  # naming another file's fragments, with no vectors or with its own
            self.send(
                "upload", protocol.Upload(self.sync, [FileVectors(tag(path), names, [OWN_VECTOR * (choice % 2)] * 2)])
            )
        elif verb == "commit":
            self.send("commit", protocol.Commit(self.sync, root_of(self.leaves) if choice else WHOLE_ROOT, SIMHASH))
        self.read(other)

    def offer(self, path, other, proof):
        self.leaves[tag(path)] = leaf_hash(other)
        self.send("prove", protocol.Prove(self.sync, [Leaf(KEYS.seal(path), leaf_hash(other), proof)]))

    def read(self, other):
        tags = list(map(tag, PATHS))
        self.send("fetch", protocol.Fetch(tags))
        self.send("query", protocol.VectorQuery(vector_of(fragments(other)[0]), 100))
        self.send("list", protocol.ListChildren([b"", *map(parent_of, tags)]))


def has_vectors(prober, path):
    return any(vector_of(one) in prober.replies for one in fragments(path))


def prober_of(site, team, name):
    site.token("eve", team)
    with site.database.transaction() as sql:
        return Prober(site, members.find_member(sql, team, "eve"), name)


def test_only_what_was_proved_is_ever_returned(site):
    owner = site.client("ann", FILES)
    owner.sync()
    numbers = itertools.count()
    verbs = st.sampled_from(["open", "prove", "guess", "guess", "upload", "commit"])
    steps = st.tuples(verbs, st.sampled_from(PATHS), st.sampled_from(PATHS), st.integers(0, 4))

    @settings(max_examples=60)
    @given(st.sampled_from(["red", "red", "blue"]), st.lists(steps, max_size=10))
    def check(team, steps):
        prober = prober_of(site, team, f"{next(numbers):064x}")
        for step in [("open", *PATHS[:2], 0), *steps]:
            prober.step(*step)
        assert not any(prober.send(verb, message, owner.name) for verb, message in _READS)
        entitled = prober.proved if team == "red" else set()
        assert not [path for path in PATHS if path not in entitled and has_vectors(prober, path)]
        assert not [path for path in PATHS if KEYS.proof(FILES[path]) in prober.replies]
        # Of paths and hashes, it gets back only those that it sent itself.
        assert all(tag(path) in prober.leaves for path in PATHS if tag(path) in prober.replies)
        named = {other for _, _, other, _ in steps}
        for path in set(PATHS) - named:
            assert not any(one in prober.replies for one in (leaf_hash(path), *map(KEYS.fragment_id, fragments(path))))

    check()


_READS = [
    ("fetch", protocol.Fetch(list(map(tag, PATHS)))),
    ("list", protocol.ListChildren([b""])),
    ("query", protocol.VectorQuery(OWN_VECTOR, 100)),
]


def test_the_prober_does_get_a_file_that_it_proves(site):
    site.client("ann", FILES).sync()
    prober = prober_of(site, "red", "0" * 64)
    for verb in ("open", "prove"):
        prober.step(verb, PATHS[0], PATHS[0], 0)
    assert [has_vectors(prober, path) for path in PATHS] == [True, False, False, False]
