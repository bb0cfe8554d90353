"""SQLite, through apsw: many Pythons cannot load extensions through `sqlite3`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import apsw

from common.folders import private
from common.formats import Format

DAMAGE = (apsw.CorruptError, apsw.NotADBError)


def connect(path: Path, wait_seconds: float = 30, auto_vacuum: str = "", **pragmas: int | str) -> apsw.Connection:
    """Open a database, or make one that only the user can read. `auto_vacuum` applies to a new one."""
    private(path.parent)
    if not path.exists():  # touching a file that is open would drop SQLite's locks on it
        path.touch(mode=0o600)
    db = apsw.Connection(str(path))
    try:
        db.set_busy_timeout(round(wait_seconds * 1000))
        if auto_vacuum and not db.pragma("page_count"):
            db.pragma("auto_vacuum", auto_vacuum)
        for name, value in pragmas.items():
            db.pragma(name, value)
    except BaseException:
        db.close()
        raise
    return db


def connect_read_only(path: Path, immutable: bool = False) -> apsw.Connection:
    """`immutable` takes no locks, and ignores any journal."""
    db = apsw.Connection(f"{path.as_uri()}?immutable={immutable:d}", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    db.set_busy_timeout(30_000)
    return db


@contextmanager
def transaction(db: apsw.Connection, kind: str = "IMMEDIATE") -> Iterator[apsw.Connection]:
    db.execute(f"BEGIN {kind}")
    try:
        yield db
        db.execute("COMMIT")
    finally:
        if db.in_transaction:  # a full disk rolls back by itself
            db.execute("ROLLBACK")


class SqliteFormat(Format[apsw.Connection]):
    """A database with its version in `user_version`. A new one gets the first schema, and then every migration."""

    def __init__(self, first_schema: str, *migrations: str) -> None:
        super().__init__(*(partial(_run_script, script) for script in migrations))
        self._first_schema = first_schema

    @contextmanager
    def transaction(self, db: apsw.Connection) -> Iterator[apsw.Connection]:
        """A transaction that starts by bringing the database up to date."""
        with transaction(db):
            if not db.pragma("user_version"):
                _run_script(f"{self._first_schema}; PRAGMA user_version = 1", db)
            self.upgrade(db, db.pragma("user_version"), db.filename, lambda version: db.pragma("user_version", version))
            yield db


def _run_script(script: str, db: apsw.Connection) -> None:
    db.execute(script).fetchall()  # or it would stop at the first statement that gives a row
