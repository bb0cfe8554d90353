"""What the server refuses, and what it forgets."""

import time
from contextlib import closing
from types import SimpleNamespace

import httpx
import msgspec
import numpy as np
import pytest

from common.errors import WtermError
from index.team import connection, protocol
from index.team.protocol import MAX_BYTES, Commit, FileVectors, Leaf, Open, Opened, Prove, Upload
from index.team.server import indexes, members, upkeep
from index.team.server.schema import open_database
from index.team.tree import EMPTY
from tests.index.team.teams import KEYS, Site, digest, serving, sources, vector_of

HASH, PATH = digest(b"x"), KEYS.seal("a.py")
TAG, GOOD = PATH[:16], vector_of(HASH)


def post(site, verb, body, token=None, url=None):
    headers = {"authorization": f"Bearer {token or site.token('ann')}"}
    content = msgspec.msgpack.encode(body) if isinstance(body, dict | msgspec.Struct) else body
    with httpx.Client(trust_env=False, verify=False) as http:
        return http.post(f"{url or site.url}/v1/indexes/{'0' * 64}/{verb}", content=content, headers=headers)


def opened(site):
    """The number of a sync in which one file is proved."""
    sync = msgspec.msgpack.decode(post(site, "open", Open(HASH, 8, HASH)).content, type=Opened).sync
    assert post(site, "prove", Prove(sync, [Leaf(PATH, HASH, HASH)])).status_code == 200
    return sync


def change_member(site, change, name):
    with site.database.transaction() as sql:
        return change(sql, members.find_member(sql, "red", name))


def test_health_needs_no_token_and_other_versions_are_not_found(site):
    with httpx.Client(base_url=site.url, trust_env=False) as http:
        assert http.get("/health").json() == {"status": "ok", "versions": [1], "schema": 2}
        assert http.post("/v2/member").status_code == 404
        assert http.post("/v1/member").status_code == 401


def test_a_revoked_or_replaced_token_is_refused(site):
    client, other = site.client("ann", {}), site.client("bob", {})
    client.sync()
    change_member(site, members.revoke, "ann")
    with site.database.transaction() as sql:
        members.issue_token(sql, "red", "bob")
    for refused in (client, other):
        with pytest.raises(WtermError, match="unknown or revoked"):
            refused.sync()


def test_malformed_trees_and_vectors_are_refused_and_leave_nothing(site):
    sync = opened(site)

    def upload(*vectors, fragments=(TAG,), tag=TAG):
        return "upload", Upload(sync, [FileVectors(tag, list(fragments), list(vectors))])

    def leaves(*paths, digest=HASH):
        return "prove", Prove(sync, [Leaf(path, digest, HASH) for path in paths])

    requests = [
        upload(GOOD[:-2]),
        upload(np.full(8, np.nan, "<f2").tobytes()),
        upload(np.full(8, np.inf, "<f2").tobytes()),
        upload(np.full(8, 100, "<f2").tobytes()),
        upload(GOOD, GOOD),
        upload(GOOD, GOOD, fragments=(TAG, TAG)),
        upload(b""),
        upload(GOOD, tag=HASH[:16]),
        leaves(PATH, PATH),
        leaves(b"short"),
        leaves(PATH, digest=b"short"),
        leaves(*(KEYS.seal(str(n)) for n in range(501))),
        ("commit", Commit(sync, EMPTY, HASH)),
        ("commit", Commit(sync + 1, EMPTY, HASH)),
        ("query", protocol.VectorQuery(b"\0", 1)),
        ("query", protocol.VectorQuery(GOOD, 10**6)),
        ("open", Open(HASH, 9, HASH)),
        ("open", Open(HASH, 0, HASH)),
        ("open", b"\xc1 not messagepack"),
        ("open", b"\x81\xa1x" + b"\x91" * 100_000),
        ("open", b""),
        ("unknown", b""),
    ]
    assert [post(site, *request).status_code // 100 for request in requests] == [4] * len(requests)
    assert (site.count("files"), site.count("nodes"), site.count("drafts")) == (0, 0, 1)


def test_a_root_that_is_not_the_files_is_refused(site):
    sync = opened(site)
    assert post(site, "upload", Upload(sync, [FileVectors(TAG, [TAG], [GOOD])])).status_code == 200
    assert post(site, "commit", Commit(sync, HASH, HASH)).status_code == 422
    assert site.count("nodes") == 0


def test_a_request_over_the_size_limit_is_refused_with_or_without_a_length(site):
    assert post(site, "open", bytes(MAX_BYTES + 1)).status_code == 413
    assert post(site, "open", iter([bytes(MAX_BYTES), b"x"])).status_code == 413


def test_the_rate_limit_is_each_members_and_holds_across_servers(site, monkeypatch):
    monkeypatch.setattr(members, "time", SimpleNamespace(time=lambda: 6_000_015))
    with serving(site.database, rate=3) as url:
        message = Open(HASH, 8, HASH)
        assert [post(site, "open", message).status_code for _ in range(3)] == [200] * 3
        refused = post(site, "open", message, url=url)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "45")
        assert post(site, "open", message, site.token("bob"), url).status_code == 200
        monkeypatch.setattr(members, "time", SimpleNamespace(time=lambda: 6_000_060))
        assert post(site, "open", message, url=url).status_code == 200


def test_a_client_waits_out_the_rate_limit(site, monkeypatch):
    clock = [0]
    monkeypatch.setattr(members, "time", SimpleNamespace(time=lambda: clock[0]))
    sleep = lambda seconds: clock.__setitem__(0, clock[0] + seconds)  # noqa: E731
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=sleep, monotonic=time.monotonic))
    with serving(site.database, rate=2) as url:
        (client := site.client("ann", sources([1]), url=url)).sync()
    assert (site.paths(client), clock) == ({"src/1.py"}, [60])


def test_purging_removes_a_members_uploads_and_others_supply_theirs_again(site):
    first, second = site.client("ann", sources(range(20))), site.client("bob", sources(range(2, 22)))
    first.sync(), second.sync()
    assert change_member(site, upkeep.purge, "ann") == (1, 20)
    assert (site.paths(second), site.count("fragments")) == ({"src/20.py", "src/21.py"}, 4)
    second.sync()
    assert (site.paths(second), site.count("files")) == (set(second.checkout.texts), 20)


def test_a_sync_that_a_purge_cuts_short_starts_again(site):
    site.client("ann", files := sources(range(10))).sync()
    second = site.client("bob", files)
    second.replica.borrow()
    change_member(site, upkeep.purge, "ann")
    second.replica.publish()
    assert site.paths(second) == set(files)


def test_old_indexes_abandoned_proofs_and_their_files_expire(site):
    site.client("ann", sources(range(5))).sync()
    site.client("bob", sources(range(5))).replica.borrow()
    counts = []
    for days in (0, 2, 31):
        with site.database.transaction() as sql:
            upkeep.expire(sql, int(time.time()) + days * upkeep.DAY, keep_days=30)
        counts.append([site.count(table) for table in ("indexes", "drafts", "fragments")])
    assert counts == [[2, 5, 10], [2, 0, 10], [0, 0, 0]]


def test_a_members_oldest_index_gives_way(site, monkeypatch):
    monkeypatch.setattr(indexes, "MAX_INDEXES_OF_A_MEMBER", 2)
    clients = [site.client("ann", sources([n])) for n in range(3)]
    for client in clients:
        client.sync()
    assert [len(site.paths(client)) for client in clients] == [0, 1, 1]


def test_data_of_a_newer_version_is_refused_and_left_as_it_is(data):
    with closing(open_database(data)) as database:
        site = Site(database, "")
        site.token("ann")
        site.rows("UPDATE schema_version SET version = 3")
        with pytest.raises(WtermError, match="newer wterm"):
            open_database(data)
        assert site.count("members") == 1
