"""All conversations, in one SQLite file. Light enough for the UI to list, search, fork and delete them."""

import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from agent.conversations.entries import AssistantEntry, Entry, UserEntry
from index.common.errors import WtermError
from index.common.folders import data_dir, private

FORMAT_VERSION = 1

_SCHEMA = (
    """CREATE TABLE conversations (
        id TEXT PRIMARY KEY, root TEXT NOT NULL, title TEXT NOT NULL, updated REAL NOT NULL, parent TEXT NOT NULL)""",
    """CREATE TABLE entries (
        conversation TEXT NOT NULL, position INTEGER NOT NULL, turn TEXT NOT NULL, words TEXT NOT NULL,
        body TEXT NOT NULL, PRIMARY KEY (conversation, position))""",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Summary(msgspec.Struct, frozen=True):
    id: str
    root: str
    title: str
    updated: float  # seconds since the epoch
    parent: str = ""  # set for a child agent's


def new_id() -> str:
    return secrets.token_hex(6)


def folder_of(conversation: str) -> Path:
    """For files that are kept, forked and deleted with a conversation."""
    return data_dir() / "conversations" / conversation


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    """Not in WAL mode, which is quicker, but cannot be read on a full disk or shared over NFS."""
    path = private(data_dir()) / "conversations.db"
    path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=30)) as database, database:
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise WtermError(f"{path} was written by a newer wterm. Upgrade to open it.")
            if version == 0:
                for statement in _SCHEMA:
                    database.execute(statement)
            yield database
    except sqlite3.Error as error:
        raise WtermError(f"Cannot use {path}: {error}") from None


def append(summary: Summary, position: int, turn: str, entry: Entry) -> None:
    words = entry.typed if isinstance(entry, UserEntry) else entry.text if isinstance(entry, AssistantEntry) else ""
    row = (summary.id, position, turn, words.casefold(), msgspec.json.encode(entry).decode())
    with _transaction() as database:
        database.execute(
            "INSERT INTO conversations VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET updated = excluded.updated",
            astuple(summary),
        )
        database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", row)


def entries(conversation: str) -> list[tuple[str, Entry]]:
    """Each entry, after the id of its turn."""
    decoder = msgspec.json.Decoder(Entry)
    with _transaction() as database:
        query = "SELECT turn, body FROM entries WHERE conversation = ? ORDER BY position"
        return [(turn, decoder.decode(body)) for turn, body in database.execute(query, (conversation,))]


def find(conversation: str) -> Summary:
    """The conversation whose id is, or starts with, this."""
    prefix = conversation.strip().lower()
    with _transaction() as database:
        rows = database.execute("SELECT * FROM conversations WHERE instr(id, ?) = 1 LIMIT 2", (prefix,)).fetchall()
    if len(rows) != 1 or not prefix:
        raise WtermError(f"{'More than one' if rows else 'No'} conversation has the id {conversation!r}.")
    return Summary(*rows[0])


def search(root: Path | None, query: str = "") -> list[Summary]:
    """A project's conversations, or everyone's, that hold each word of the query. Newest first."""
    holds_word = " AND EXISTS (SELECT 1 FROM entries WHERE conversation = id AND instr(words, ?))"
    words = query.casefold().split()[:50]
    with _transaction() as database:
        rows = database.execute(
            "SELECT * FROM conversations WHERE parent = '' AND root = coalesce(?, root)"
            f"{holds_word * len(words)} ORDER BY updated DESC",
            (root and str(root), *words),
        )
        return [Summary(*row) for row in rows]


def children(conversation: str) -> list[Summary]:
    """The conversations of its child agents, oldest first. Each one's title is the child's name."""
    with _transaction() as database:
        return _children(database, conversation)


def fork(conversation: str) -> str:
    """Copy a conversation, with its files and its child agents' conversations, and return the copy's id."""
    original = find(conversation)
    with _transaction() as database:
        family = _with_descendants(database, replace(original, parent="", updated=time.time()))
        copies = {one.id: new_id() for one in family}
        for one in family:
            copy = replace(one, id=copies[one.id], parent=copies.get(one.parent, ""))
            database.execute("INSERT INTO conversations VALUES (?, ?, ?, ?, ?)", astuple(copy))
            database.execute(
                "INSERT INTO entries SELECT ?, position, turn, words, body FROM entries WHERE conversation = ?",
                (copy.id, one.id),
            )
    for old, new in copies.items():
        if folder_of(old).is_dir():
            shutil.copytree(folder_of(old), folder_of(new))
    return copies[original.id]


def truncate(conversation: str, length: int) -> None:
    with _transaction() as database:
        database.execute("DELETE FROM entries WHERE conversation = ? AND position >= ?", (conversation, length))
        database.execute("UPDATE conversations SET updated = ? WHERE id = ?", (time.time(), conversation))


def delete(conversation: str) -> None:
    """Delete a conversation, with its files and its child agents' conversations."""
    eldest = find(conversation)
    with _transaction() as database:
        family = _with_descendants(database, eldest)
        for one in family:
            database.execute("DELETE FROM entries WHERE conversation = ?", (one.id,))
            database.execute("DELETE FROM conversations WHERE id = ?", (one.id,))
    for one in family:
        shutil.rmtree(folder_of(one.id), ignore_errors=True)


def _children(database: sqlite3.Connection, parent: str) -> list[Summary]:
    rows = database.execute("SELECT * FROM conversations WHERE parent = ? ORDER BY rowid", (parent,))
    return [Summary(*row) for row in rows]


def _with_descendants(database: sqlite3.Connection, eldest: Summary) -> list[Summary]:
    return [eldest, *(one for child in _children(database, eldest.id) for one in _with_descendants(database, child))]
