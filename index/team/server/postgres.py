"""Storage in PostgreSQL, with pgvector's types. Any number of servers may share it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import psycopg
from pgvector import Bit, HalfVector
from pgvector.psycopg import register_vector
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from common.errors import WtermError
from index.team.server.database import Transaction, Unavailable

CONNECTIONS = 8
_LOCK = int.from_bytes(b"wterm")
_CONNECT_SECONDS = 10
_COLUMN_TYPES: dict[type, str] = {int: "int8", HalfVector: "halfvec"}


class _PostgresTransaction:
    hamming = "(simhash <~> ?)"
    distance = "(vector <-> ?)"

    def __init__(self, cursor: psycopg.Cursor[Any]) -> None:
        self._cursor = cursor
        self.types = {"id": "BIGSERIAL PRIMARY KEY", "bytes": "BYTEA", "bits": "BIT(256)", "vector": "HALFVEC"}

    def run(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        self._cursor.execute(sql.replace("?", "%s"), parameters, prepare=False)
        return self._cursor.fetchall() if self._cursor.description else []

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            with self._cursor.copy(f"COPY {table} FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types([_COLUMN_TYPES.get(type(value), "bytea") for value in rows[0]])
                for row in rows:
                    copy.write_row(row)

    def exclude_upkeep(self, alone: bool) -> None:
        self.run(f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}(?)::text", _LOCK)

    def bits(self, simhash: bytes) -> object:
        return Bit(simhash)

    def vector(self, packed: bytes) -> object:
        return HalfVector(np.frombuffer(packed, "<f2"))

    def packed(self, column: Any) -> bytes:
        return bytes(column.to_numpy().astype("<f2").tobytes())


def _configure(connection: psycopg.Connection[Any]) -> None:
    register_vector(connection)
    # The tables have a schema to themselves, so that the database may hold other things.
    connection.execute("SELECT set_config('search_path', 'wterm_team, ' || current_setting('search_path'), false)")
    # A server that hangs in a transaction must not hold an index's lock for good.
    connection.execute("SET idle_in_transaction_session_timeout = '60s'")


class Postgres:
    def __init__(self, url: str) -> None:
        try:
            conninfo_to_dict(url)
        except psycopg.Error:  # its message would quote the password
            raise WtermError("--data is not a valid postgresql:// URL.") from None
        options: dict[str, Any] = {"autocommit": True, "connect_timeout": _CONNECT_SECONDS}
        try:
            with psycopg.connect(url, **options) as connection, connection.transaction():
                connection.execute("SELECT pg_advisory_xact_lock(%s)", (_LOCK,))
                connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
                if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'wterm_team'").fetchall():
                    connection.execute("CREATE SCHEMA wterm_team")
                connection.execute("SELECT NULL::halfvec")
        except psycopg.Error as error:
            reason = " ".join(str(error).split())
            raise WtermError(f"PostgreSQL, with pgvector 0.7 or later, cannot be used: {reason}") from None
        self._pool = ConnectionPool(
            url,
            kwargs=options,
            min_size=1,
            max_size=CONNECTIONS,
            configure=_configure,
            check=ConnectionPool.check_connection,
            open=True,
        )

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[Transaction]:
        try:
            with self._pool.connection() as connection, connection.transaction():
                cursor = connection.cursor(binary=True)
                if not writes:
                    cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield _PostgresTransaction(cursor)
        except psycopg.Error as error:
            raise Unavailable(f"PostgreSQL: {error}") from None

    def close(self) -> None:
        self._pool.close()
