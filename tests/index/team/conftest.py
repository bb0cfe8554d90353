import shutil
from contextlib import closing

import psycopg
import pytest

from index.team.server.schema import open_database
from tests.index.team.teams import Site, postgres_cluster, serving


@pytest.fixture(scope="session")
def cluster():
    if not (shutil.which("initdb") and shutil.which("pg_ctl")):
        pytest.skip("needs PostgreSQL's initdb and pg_ctl on PATH")
    with postgres_cluster() as url, psycopg.connect(url, autocommit=True) as connection:
        if not connection.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'").fetchall():
            pytest.skip("needs pgvector")
        yield url, connection


@pytest.fixture
def postgres_url(cluster):
    """An empty database."""
    url, connection = cluster
    connection.execute("DROP SCHEMA IF EXISTS wterm_team CASCADE")
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def data(request, tmp_path):
    """What `--data` takes."""
    return str(tmp_path / "team") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def site(data):
    with closing(open_database(data)) as database, serving(database) as url:
        yield Site(database, url)
