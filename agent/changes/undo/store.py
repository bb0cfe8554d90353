"""One project's checkpoints, in a private SQLite file."""

import hashlib
import json
import os
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import apsw

from agent.changes.commit import Journal
from agent.changes.disk import FileState
from common.database import SqliteFormat, connect
from common.errors import WtermError
from common.folders import data_dir, private
from common.project import project_key
from common.text import encodable

KEPT_DAYS = 30
KEPT_TURNS = 500
_DAY = 86_400

_FIRST_SCHEMA = """
    CREATE TABLE blobs (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE known (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, digest BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE turns (id TEXT PRIMARY KEY, conversation TEXT, prompt TEXT, is_undo INTEGER, time REAL);
    CREATE TABLE steps (
        id INTEGER PRIMARY KEY, turn TEXT NOT NULL REFERENCES turns ON DELETE CASCADE, path BLOB NOT NULL,
        before BLOB, mode_before INTEGER, after BLOB, mode_after INTEGER, new_folders INTEGER, doubt TEXT,
        closed_by TEXT);
    CREATE INDEX steps_by_turn ON steps (turn);
    CREATE TABLE sweeps (time REAL NOT NULL);
    INSERT INTO sweeps VALUES (0)"""
_DROP_UNUSED_BLOBS = (
    "DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM known"
    " UNION SELECT coalesce(before, x'') FROM steps UNION SELECT coalesce(after, x'') FROM steps)"
)
_TO_VERSION_2 = f"""
    ALTER TABLE steps ADD why_left TEXT NOT NULL DEFAULT '';
    ALTER TABLE steps ADD branch TEXT NOT NULL DEFAULT '';
    DELETE FROM known;  -- it could hold copies of secret files that no command changed
    {_DROP_UNUSED_BLOBS}"""
_FORMAT = SqliteFormat(_FIRST_SCHEMA, _TO_VERSION_2)
# In place of the undo that closed a step: its change was not in the file then (stashed, say), and may come back.
ABSENT_FOR_NOW = "-"
_IS_OPEN = f"(closed_by IS NULL OR closed_by = '{ABSENT_FOR_NOW}')"


class Version(NamedTuple):
    """A file's content, by its digest, and its mode."""

    digest: bytes | None
    mode: int


ABSENT = Version(None, 0)
NOT_KEPT = b""  # the digest of content of which there is no copy


class Step(NamedTuple):
    """What one edit or command did to one path."""

    path: Path
    before: Version
    after: Version
    new_folders: int = 0  # how many of the folders above it were made for it
    doubt: str = ""  # why somebody else may have done it
    why_left: str = ""  # why undo passes over it
    branch: str = ""  # the one that must be checked out to undo it, if any


NO_CONVERSATION = ""  # that of a change which the user made by hand


class TurnRecord(NamedTuple):
    id: str
    conversation: str
    prompt: str
    is_undo: bool = False


def brief(text: str) -> str:
    """A prompt or a command, as undo names it."""
    line = " ".join(text[:1000].split())
    return line if len(line) <= 60 else f"{line[:59]}…"


class Checkpoints:
    def __init__(self, database: apsw.Connection) -> None:
        self._database = database

    def keep(self, state: FileState | None) -> Version:
        if state is None:
            return ABSENT
        digest = hashlib.sha256(state.content).digest()
        if not self._database.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone():
            self._database.execute("INSERT INTO blobs VALUES (?, ?)", (digest, zlib.compress(state.content, 1)))
        return Version(digest, state.mode)

    def load(self, version: Version) -> FileState | None:
        """Raises KeyError if there is no copy."""
        if version.digest is None:
            return None
        row = self._database.execute("SELECT data FROM blobs WHERE digest = ?", (version.digest,)).fetchone()
        if not row:
            raise KeyError(version.digest)
        return FileState(zlib.decompress(row[0]), version.mode)

    def known(self) -> dict[bytes, tuple[str, bytes]]:
        """The stamp and digest of each file that the last snapshot copied."""
        return {path: (stamp, digest) for path, stamp, digest in self._database.execute("SELECT * FROM known")}

    def update_known(self, learnt: dict[bytes, tuple[str, bytes]], gone: Iterable[bytes]) -> None:
        self._database.executemany("DELETE FROM known WHERE path = ?", ((path,) for path in gone))
        self._database.executemany("REPLACE INTO known VALUES (?, ?, ?)", ((p, *one) for p, one in learnt.items()))

    def record(self, turn: TurnRecord, steps: Iterable[Step]) -> None:
        row = (turn.id, turn.conversation, encodable(brief(turn.prompt)), turn.is_undo)
        self._database.execute("INSERT OR IGNORE INTO turns VALUES (?, ?, ?, ?, ?)", (*row, time.time()))
        self._database.executemany(
            "INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?)",
            ((turn.id, bytes(s.path), *s.before, *s.after, s.new_folders, *map(encodable, s[4:])) for s in steps),
        )

    def record_commit(self, turn: TurnRecord, journal: Journal) -> None:
        new_folders, steps = set(journal.new_folders), []
        for write in journal.writes:
            after = self.keep(write.after)
            if write.after:  # the umask had a say in its mode
                after = after._replace(mode=write.path.lstat().st_mode)
            made = sum(bytes(folder) in new_folders for folder in write.path.parents)
            steps.append(Step(write.path, self.keep(write.before), after, made))
        self.record(turn, steps)

    def last_step(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(id), 0) FROM steps").get)

    def steps_since(self, step: int) -> list[Step]:
        """Oldest first."""
        return list(self._steps("id > ?", step).values())[::-1]

    def open_turns(self) -> list[TurnRecord]:
        """Those with something left to revert, the one that wrote last first."""
        rows = self._database.execute(
            "SELECT turns.id, conversation, prompt, is_undo FROM turns JOIN steps ON turn = turns.id"
            f" WHERE {_IS_OPEN} GROUP BY turns.id ORDER BY max(steps.id) DESC"
        )
        return [TurnRecord(*row) for row in rows]

    def was_tried(self, turn: TurnRecord) -> bool:
        """Whether all that is still open of it was absent when it was last undone."""
        return not self._database.execute(
            "SELECT 1 FROM steps WHERE turn = ? AND closed_by IS NULL", (turn.id,)
        ).fetchone()

    def open_steps(self, turns: Iterable[TurnRecord]) -> dict[int, Step]:
        ids = json.dumps([turn.id for turn in turns])
        return self._steps(f"turn IN (SELECT value FROM json_each(?)) AND {_IS_OPEN}", ids)

    def last_left(self) -> tuple[TurnRecord, dict[int, Step]] | None:
        """The latest undo, if it passed over any steps, and those."""
        row = self._database.execute(
            "SELECT id, conversation, prompt FROM turns WHERE is_undo ORDER BY rowid DESC"
        ).fetchone()
        if row and (steps := self._steps("closed_by = ? AND why_left != ''", row[0])):
            return TurnRecord(*row), steps
        return None

    def _steps(self, condition: str, value: int | str) -> dict[int, Step]:
        """By id, newest first."""
        columns = "id, path, before, mode_before, after, mode_after, new_folders, doubt, why_left, branch"
        rows = self._database.execute(f"SELECT {columns} FROM steps WHERE {condition} ORDER BY id DESC", (value,))
        return {
            row[0]: Step(Path(os.fsdecode(row[1])), Version(*row[2:4]), Version(*row[4:6]), *row[6:]) for row in rows
        }

    def leave_steps(self, reasons: dict[int, str]) -> None:
        rows = ((encodable(why), step) for step, why in reasons.items())
        self._database.executemany("UPDATE steps SET why_left = ? WHERE id = ?", rows)

    def close_steps(self, steps: Iterable[int], closed_by: str) -> None:
        self._database.executemany("UPDATE steps SET closed_by = ? WHERE id = ?", ((closed_by, one) for one in steps))

    def reopen_steps(self, closed_by: str, paths: Iterable[Path]) -> None:
        wanted = set(map(bytes, paths))
        rows = self._database.execute("SELECT id, path FROM steps WHERE closed_by = ?", (closed_by,)).fetchall()
        query = "UPDATE steps SET closed_by = NULL WHERE id = ?"
        self._database.executemany(query, ((step,) for step, path in rows if path in wanted))

    def forget(self, conversation: str) -> None:
        own = "SELECT {} FROM turns WHERE conversation = :id"
        values = {"id": conversation, "prompt": "a deleted conversation", "doubt": "it changed while a command ran"}
        self._database.execute(
            f"UPDATE steps SET doubt = :doubt WHERE doubt != '' AND turn IN ({own.format('id')})", values
        )
        for rows in (f"is_undo AND prompt IN ({own.format('prompt')})", "conversation = :id"):
            self._database.execute(f"UPDATE turns SET prompt = :prompt WHERE {rows}", values)

    def expire(self, now: float, snapshots_open: bool = False) -> None:
        """Once a day, drop old turns, the content that only they needed, and the files of projects long left."""
        self._database.execute("UPDATE sweeps SET time = ? WHERE time < ?", (now, now - _DAY))
        if not self._database.changes():
            return
        oldest = now - KEPT_DAYS * _DAY
        newest = "SELECT id FROM turns ORDER BY time DESC LIMIT ?"
        self._database.execute(f"DELETE FROM turns WHERE time < ? OR id NOT IN ({newest})", (oldest, KEPT_TURNS))
        if not snapshots_open:  # they may need copies that no step names yet
            self._database.execute(_DROP_UNUSED_BLOBS)
        for path in checkpoint_folder().iterdir():
            with suppress(OSError):
                if path.suffix == ".db" and path.stat().st_mtime < oldest:
                    path.unlink()
                elif path.is_dir() and path.stat().st_mtime < oldest:  # a snapshot's, left by a crash
                    shutil.rmtree(path)


def checkpoint_folder() -> Path:
    return private(data_dir() / "checkpoints")


def store_path(root: Path) -> Path:
    return checkpoint_folder() / f"{project_key(root)}.db"


def snapshot_folders(root: Path) -> list[Path]:
    """One for each conversation whose command is running, or was when wterm was killed."""
    return sorted(checkpoint_folder().glob(f"{project_key(root)}.snapshot-*"))


@contextmanager
def checkpoints(root: Path) -> Iterator[Checkpoints]:
    """One transaction."""
    with open_store(store_path(root)) as store:
        store.expire(time.time(), bool(snapshot_folders(root)))
        yield store


@contextmanager
def open_store(path: Path, lasting: bool = True) -> Iterator[Checkpoints]:
    path.touch(mode=0o600)  # which shows `expire` that it is in use
    synchronous = "full" if lasting else "off"
    try:  # what is deleted may be secret
        database = connect(path, 60, auto_vacuum="full", foreign_keys=True, secure_delete=True, synchronous=synchronous)
        with closing(database), _FORMAT.transaction(database):
            yield Checkpoints(database)
    except (apsw.Error, zlib.error, UnicodeDecodeError) as error:
        raise WtermError(f"Cannot use the checkpoints in {path}: {error}") from None


def forget_conversation(root: Path, conversation_id: str) -> None:
    """Erase its prompts and commands. Its changes to files can still be undone."""
    if not store_path(root).exists():
        return
    with checkpoints(root) as store:
        store.forget(conversation_id)
    with suppress(apsw.Error), closing(connect(store_path(root), 60)) as database:
        database.execute("VACUUM")  # old copies of rows linger in the free space of pages
