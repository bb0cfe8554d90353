"""What SQLite and PostgreSQL must each provide for the server."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from common.errors import WtermError
from index.team.protocol import MAX_NODES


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
