"""The server's tables, and what SQLite and PostgreSQL must each provide for them."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from common.errors import WtermError
from index.team.protocol import MAX_NODES

SCHEMA_VERSION = 2

# A file's digest is a hash of its team, its space, its leaf hash and its proof: only who has the file can name it.
# Drafts are the changes and the proofs of a sync that is under way. A draft with no hash is a removal.
_SCHEMA = """
CREATE TABLE members (
    id {id}, team TEXT NOT NULL, name TEXT NOT NULL, token {bytes} UNIQUE,
    minute BIGINT NOT NULL DEFAULT 0, requests BIGINT NOT NULL DEFAULT 0, UNIQUE (team, name)
);
CREATE TABLE indexes (
    id {id}, member BIGINT NOT NULL REFERENCES members, name {bytes} NOT NULL, space {bytes} NOT NULL,
    dimensions BIGINT NOT NULL, simhash {bits}, root {bytes} NOT NULL, base BIGINT,
    sync BIGINT NOT NULL DEFAULT 0, drafted BIGINT NOT NULL DEFAULT 0, leaves BIGINT NOT NULL DEFAULT 0,
    used BIGINT NOT NULL, UNIQUE (member, name)
);
CREATE INDEX indexes_by_space ON indexes (space);
CREATE TABLE files (
    id {id}, digest {bytes} NOT NULL UNIQUE, member BIGINT NOT NULL REFERENCES members,
    fragments BIGINT NOT NULL, uploaded BIGINT NOT NULL
);
CREATE INDEX files_by_member ON files (member);
CREATE TABLE fragments (
    file BIGINT NOT NULL REFERENCES files ON DELETE CASCADE, name {bytes} NOT NULL, vector {vector} NOT NULL
);
CREATE INDEX fragments_by_file ON fragments (file);
CREATE TABLE nodes (
    tree BIGINT NOT NULL REFERENCES indexes ON DELETE CASCADE, name {bytes} NOT NULL, parent {bytes} NOT NULL,
    hash {bytes} NOT NULL, path {bytes}, digest {bytes} REFERENCES files (digest), PRIMARY KEY (tree, name)
);
CREATE INDEX nodes_by_parent ON nodes (tree, parent);
CREATE INDEX nodes_by_digest ON nodes (digest, tree);
CREATE TABLE drafts (
    tree BIGINT NOT NULL REFERENCES indexes ON DELETE CASCADE, name {bytes} NOT NULL, parent {bytes} NOT NULL,
    hash {bytes}, path {bytes}, digest {bytes}, PRIMARY KEY (tree, name)
);
CREATE INDEX drafts_by_digest ON drafts (digest)
"""
# What leads from each version to the next. A new database takes these steps too.
_MIGRATIONS = {1: "ALTER TABLE members ADD COLUMN fingerprint {bytes}"}


class Unavailable(WtermError):
    """The database failed, and the transaction changed nothing."""


class Transaction(Protocol):
    """Statements have `?` for their parameters."""

    hamming: str  # the distance from the column `simhash` to a parameter
    distance: str  # the distance from the column `vector` to a parameter
    types: dict[str, str]

    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]: ...

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Whole rows of numbers, bytes and vectors, in bulk."""

    def exclude_upkeep(self, alone: bool) -> None:
        """Changes to the schema, purges and expiry run alone, and syncs beside each other."""

    def bits(self, simhash: bytes) -> object: ...

    def vector(self, packed: bytes) -> object: ...

    def packed(self, column: Any) -> bytes: ...


class Database(Protocol):
    def transaction(self, writes: bool = True) -> AbstractContextManager[Transaction]: ...

    def close(self) -> None: ...


def marks(values: Sequence[object]) -> str:
    """The list for an `IN`."""
    return f"({', '.join('?' * len(values)) or 'NULL'})"


def delete_named(sql: Transaction, table: str, tree: int, names: Sequence[bytes]) -> int:
    """Remove these nodes or drafts of an index, and say how many there were."""
    statement = f"DELETE FROM {table} WHERE tree = ? AND name IN {{}} RETURNING 1"
    parts = [names[start : start + MAX_NODES] for start in range(0, len(names), MAX_NODES)]
    return sum(len(sql.run(statement.format(marks(part)), tree, *part)) for part in parts)


def open_database(place: str) -> Database:
    database: Database
    if place.lower().startswith(("postgresql://", "postgres://")):
        from index.team.server.postgres import Postgres

        database = Postgres(place)
    elif "://" in place or not place.strip():
        raise WtermError("--data takes a folder, or a postgresql:// URL.")
    else:
        from index.team.server.sqlite import Sqlite

        database = Sqlite(Path(place).expanduser())
    try:
        _prepare(database)
    except BaseException:
        database.close()
        raise
    return database


def _prepare(database: Database) -> None:
    with database.transaction() as sql:
        sql.exclude_upkeep(alone=True)
        sql.run("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT NOT NULL)")
        if not (found := sql.run("SELECT version FROM schema_version")):
            for statement in _SCHEMA.format_map(sql.types).split(";"):
                sql.run(statement)
            sql.run("INSERT INTO schema_version VALUES (1)")
        if (version := found[0][0] if found else 1) > SCHEMA_VERSION:
            raise WtermError(f"This team data has format {version}, from a newer wterm. Upgrade to use it.")
        for step in range(version, SCHEMA_VERSION):
            sql.run(_MIGRATIONS[step].format_map(sql.types))
            sql.run("UPDATE schema_version SET version = ?", step + 1)
