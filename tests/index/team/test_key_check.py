"""The doctor tells a wrong team key from the right one."""

from contextlib import closing
from types import SimpleNamespace

from index.team.health import checks
from index.team.server.schema import open_database
from index.team.settings import TeamSettings
from tests.index.team.teams import KEY, Site, serving, sources

WRONG = f"{KEY} mistyped"


def key_check(site, member, key, team="red"):
    settings = SimpleNamespace(team=TeamSettings(site.url, site.token(member, team), key))
    return next(check for check in checks(None, settings) if check.name == "team key")


def test_a_key_is_compared_with_those_of_the_team(site):
    site.client("ann", sources(range(3))).sync()
    wrong = key_check(site, "bob", WRONG)
    assert (wrong.ok, "ann" in wrong.detail) == (False, True)
    assert key_check(site, "bob", f" {KEY}\r\n").ok
    assert not key_check(site, "ann", WRONG).ok  # on her other machine
    assert "not compared" in key_check(site, "eve", WRONG, team="blue").detail


def test_one_members_wrong_key_is_named_and_does_not_fail_the_others(site):
    for member in ("ann", "bob", "cat"):
        site.client(member, sources(range(3))).sync()
    site.rows("UPDATE members SET fingerprint = ? WHERE name = 'cat'", bytes(32))
    check = key_check(site, "ann", KEY)
    assert (check.ok, check.detail) == (True, "the same as that of bob; not of cat")


def test_another_embedder_is_noticed_too(site):
    def failures(member):
        settings = SimpleNamespace(team=TeamSettings(site.url, site.token(member), KEY))
        return [check.name for check in checks(None, settings) if not check.ok]

    for member, dimensions in (("ann", 8), ("bob", 8), ("cat", 16)):
        site.client(member, sources(range(3)), dimensions=dimensions).sync()
    assert (failures("ann"), failures("cat")) == ([], ["team sharing"])


def test_data_of_format_1_keeps_its_vectors_and_learns_the_keys(site, data):
    site.client("ann", sources(range(3))).sync()
    site.rows("ALTER TABLE members DROP COLUMN fingerprint")
    site.rows("UPDATE schema_version SET version = 1")
    with closing(open_database(data)) as database, serving(database) as url:
        upgraded = Site(database, url)
        assert upgraded.client("bob", sources(range(3))).sync() == 0
        assert not key_check(upgraded, "cat", WRONG).ok
