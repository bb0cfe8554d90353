"""Borrowing and publishing, against the real server on each database."""

import socket

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import WtermError
from index.team import protocol
from index.team.keys import TeamKeys
from index.team.protocol import MAX_BYTES, MAX_NODES
from index.team.tree import simhash
from tests.index.team.teams import KEY, KEYS, Relay, digest, sources, vector_of


def spy(client, on_call):
    real = client.connection.call

    def call(route, message, *rest):
        on_call(route.rpartition("/")[2], message, None)
        reply = real(route, message, *rest)
        on_call("reply", message, reply)
        return reply

    client.connection.call = call


def test_at_92_percent_overlap_the_second_client_embeds_only_its_own_files(site):
    first, second = site.client("ann", sources(range(100))), site.client("bob", sources(range(8, 108)))
    assert (first.sync(), second.sync()) == (200, 16)
    assert all(vector == vector_of(one) for one, vector in second.checkout.cache.items())


def test_a_finished_index_holds_its_own_files_and_no_proofs(site):
    site.client("ann", sources(range(50))).sync()
    second = site.client("bob", sources(range(5, 55)))
    second.sync()
    assert (site.paths(second), site.count("drafts"), site.count("files")) == (set(second.checkout.texts), 0, 55)


def test_a_moved_file_is_reused(site):
    site.client("ann", files := sources(range(20))).sync()
    assert site.client("bob", {f"lib/{path}": text for path, text in files.items()}).sync() == 0


def test_nothing_is_reused_below_the_threshold_or_across_teams_keys_and_embedders(site):
    site.client("ann", files := sources(range(100))).sync()
    assert site.client("bob", sources(range(98, 198))).sync() == 200
    assert site.client("ann", files, team="blue").sync() == 200
    assert site.client("bob", files, keys=TeamKeys("another secret altogether")).sync() == 200
    assert site.client("bob", files, dimensions=4).sync() == 200
    for attribute, value in (("embedder_id", "other"), ("fragment_format", 2)):
        client = site.client("bob", files)
        setattr(client.checkout, attribute, value)
        assert client.sync() == 200


def test_the_nearest_index_is_the_base(site):
    far, near = site.client("ann", sources(range(50, 250))), site.client("bob", sources(range(5, 205)))
    near.sync(), far.sync()
    site.client("cy", sources(range(200))).replica.borrow()
    [(base,)] = site.rows("SELECT b.name FROM indexes a JOIN indexes b ON a.base = b.id")
    assert base.hex() == near.name


def test_files_pulled_later_are_borrowed_too(site):
    first, second = site.client("ann", sources(range(20))), site.client("bob", sources(range(20)))
    first.sync(), second.sync()
    for client in (first, second):
        client.checkout.texts |= sources(range(20, 30))
    assert (first.sync(), second.sync()) == (20, 0)


def test_a_query_is_answered_before_anything_is_copied(site):
    site.client("ann", files := sources(range(30))).sync()
    second, wanted, seen = site.client("bob", files), digest(b"file 7 line 1"), []

    def search_first(verb, message, reply):
        if verb == "fetch":
            second.replica.search(vector_of(wanted), 1)
            seen.append((second.replica.is_copying, list(second.checkout.cache)))

    spy(second, search_first)
    second.replica.borrow()
    assert seen == [(True, [wanted])]


@pytest.mark.parametrize("failing", ["list", "prove", "upload", "commit"])
def test_after_a_failure_the_last_root_still_serves_and_the_next_sync_mends_it(site, failing):
    client = site.client("ann", sources(range(10)))
    client.sync()
    client.checkout.texts = sources(range(5, 15))
    failures = [failing]

    def fail_once(verb, message, reply):
        if verb in failures:
            raise WtermError(failures.pop())

    spy(client, fail_once)
    with pytest.raises(WtermError, match=failing):
        client.sync()
    [hit] = client.call("query", protocol.VectorQuery(vector_of(digest(b"file 0 line 0")), 1), protocol.VectorHits).hits
    assert (KEYS.unseal(hit.path), site.paths(client)) == ("src/0.py", set(sources(range(10))))
    client.sync()
    assert (site.paths(client), site.count("drafts")) == (set(sources(range(5, 15))), 0)


def test_a_file_that_changes_during_a_sync_waits_for_the_next(site):
    client = site.client("ann", sources(range(3)))
    client.checkout.content = lambda path: b"edited" if path == "src/1.py" else client.checkout.texts[path]
    client.sync()
    assert site.paths(client) == {"src/0.py", "src/2.py"}
    del client.checkout.content
    client.sync()
    assert len(site.paths(client)) == 3


def test_a_file_with_no_vectors_yet_is_left_out(site):
    client = site.client("ann", sources(range(2)))
    client.checkout.embed()
    client.checkout.texts |= sources([2])
    client.replica.publish()
    assert site.paths(client) == {"src/0.py", "src/1.py"}


def test_batches_stay_within_their_limits(site):
    files = sources(range(1200), lines=1) | {f"big/{n}": sources([n], lines=300)[f"src/{n}.py"] for n in (7000, 7001)}
    sizes, nodes = [], []

    def measure(verb, message, reply):
        sizes.append(len(msgspec.msgpack.encode(reply or message)))
        if isinstance(reply, protocol.Children):
            nodes.append(sum(map(len, reply.children)))

    first, second = site.client("ann", files, dimensions=2048), site.client("bob", files, dimensions=2048)
    for client in (first, second):
        spy(client, measure)
    assert (first.sync(), second.sync()) == (1800, 0)
    second.checkout.texts = {}
    second.sync()
    assert (site.paths(second), MAX_BYTES / 2 < max(sizes) <= MAX_BYTES, max(nodes) <= MAX_NODES) == (set(), True, True)


def test_a_file_larger_than_a_batch_is_shared_in_part(site):
    files, most = sources([1], lines=260), protocol.max_fragments(8192)
    site.client("ann", files, dimensions=8192).sync()
    assert site.client("bob", files, dimensions=8192).sync() == 260 - most


def test_a_one_file_change_in_50000_files_takes_under_32_kb(site):
    # The others are empty, as their vectors would take long to upload and have no part in what is measured.
    files = {f"flat/{n}.py": b"" for n in range(49_999)} | sources([1], lines=100)
    with Relay(site.url) as relay:
        client = site.client("ann", files, dimensions=384, url=relay.url)
        client.sync()
        relay.passed.clear()
        client.checkout.texts["src/1.py"] += b"\none more line"
        assert client.sync() == 1
        assert len(relay.passed) < 32_000
    assert site.count("fragments") == 201


def test_neither_the_wire_nor_the_database_has_source_paths_plain_hashes_or_secrets(site):
    text = b"def launch_codes(): return 1234"
    with Relay(site.url) as relay:
        client = site.client("ann", {"private/plans.py": text}, url=relay.url)
        client.sync()
    tables = ("members", "indexes", "files", "fragments", "nodes", "drafts")
    values = [value for table in tables for row in site.rows(f"SELECT * FROM {table}") for value in row]
    stored = b"".join(value if isinstance(value, bytes) else str(value).encode() for value in values)
    for telling in (b"launch_codes", b"private", b"plans", digest(text), digest(b"node" + text), KEY.encode()):
        assert telling not in stored + relay.passed
    assert client.token.encode() not in stored
    assert KEYS.proof(text) not in stored


def test_a_dead_server_is_passed_over_for_the_next(site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        client = site.client("ann", sources([1]), url=f"http://127.0.0.1:{closed.getsockname()[1]}, {site.url}")
        client.sync()
    assert site.paths(client) == {"src/1.py"}


def test_any_series_of_changes_converges(site):
    trees = st.dictionaries(st.sampled_from("abcdef"), st.sampled_from([b"", b"1", b"1\n2", b"2\n3\n2", b"4"]))

    @settings(max_examples=12)
    @given(st.lists(trees, min_size=2, max_size=4))
    def check(states):
        client = site.client("ann", {})
        for state in states:
            client.checkout.texts = state
            client.sync()
            assert site.paths(client) == set(state)
        again = site.client("ann", state, name=client.name)
        assert again.sync() == 0

    check()


def test_simhashes_differ_as_much_as_the_files_do():
    def distance(start):
        one, other = (simhash(digest(b"%d" % n) for n in range(first, first + 1000)) for first in (0, start))
        return (int.from_bytes(one) ^ int.from_bytes(other)).bit_count()

    assert distance(0) == 0
    assert 15 < distance(80) < 50 < distance(500) < 105 < distance(1000)
