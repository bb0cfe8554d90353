"""Reads what is left of a damaged file of conversations.

A query stops at the first bad page, and reads nothing without the header. So each page of rows is given to SQLite by
itself, as the only page of a table. Deleted rows do not come back, since they were overwritten with zeros.
"""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import apsw
import msgspec

from agent.model.entries import Entry, SummaryEntry, UserEntry
from common.database import connect, connect_read_only

GAP = "<reminder>A part of this conversation was lost here, when its file was damaged.</reminder>"

_PAGE_BYTES = 4096  # SQLite's default, which we never change
_TABLE_LEAF = 13


def salvage(scratch_copy: Path, fresh: apsw.Connection) -> int:
    """Put each row that can be read into the fresh database, and count the conversations. The copy is spoiled."""
    summaries: dict[str, tuple[Any, ...]] = {}
    found: defaultdict[str, dict[int, tuple[str, str, Entry]]] = defaultdict(dict)
    for row in _rows(scratch_copy):
        match row:
            case str(conversation), int(position), str(turn), str(words), str(body):
                with suppress(msgspec.DecodeError):
                    found[conversation][position] = turn, words, msgspec.json.decode(body, type=Entry)
            case str(conversation), str(), str(), float() | int(), str():
                summaries[conversation] = row
    for conversation, entries in found.items():
        rows = list(_without_gaps(entries))
        if conversation not in summaries:  # and with it the name of its project
            title = next((entry.typed for *_, entry in rows if isinstance(entry, UserEntry) and entry.typed), "")
            summaries[conversation] = conversation, str(Path.home()), " ".join(title.split())[:100], time.time(), ""
        for position, (turn, words, entry) in enumerate(rows):
            values = conversation, position, turn, words, msgspec.json.encode(entry).decode()
            fresh.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", values)
    kept = {conversation: row for conversation, row in summaries.items() if conversation in found}
    # A child agent's conversation would be out of reach without its parent's.
    listed = [(*row[:4], row[4] if row[4] in kept else "") for row in kept.values()]
    fresh.executemany("INSERT INTO conversations VALUES (?, ?, ?, ?, ?)", listed)
    return sum(not row[4] for row in listed)


def _without_gaps(entries: dict[int, tuple[str, str, Entry]]) -> Iterator[tuple[str, str, Entry]]:
    """One reminder replaces each run of lost entries."""
    positions = sorted(entries.keys() | {position - 1 for position in entries if position > 0})
    for position in positions:
        turn, words, entry = entries.get(position) or (entries[position + 1][0], "", UserEntry("", GAP))
        if isinstance(entry, SummaryEntry):
            entry.keep_from = bisect_left(positions, entry.keep_from)
        yield turn, words, entry


def _rows(path: Path) -> Iterator[tuple[Any, ...]]:
    """Both tables have five columns."""
    if (log := Path(f"{path}-wal")).exists():
        with suppress(apsw.Error), closing(connect(path)) as database:
            database.pragma("wal_checkpoint")
        log.unlink(missing_ok=True)
    with closing(apsw.Connection(":memory:")) as blank:
        blank.execute(f"PRAGMA page_size = {_PAGE_BYTES}; CREATE TABLE page (a, b, c, d, e)")
        first_page = bytearray(blank.serialize("main")[:_PAGE_BYTES])
    first_page[28:32] = bytes(4)  # with no count of pages here, SQLite goes by the size of the file
    with path.open("r+b", buffering=0) as file:
        file.write(first_page)
        for start in range(_PAGE_BYTES, path.stat().st_size, _PAGE_BYTES):
            file.seek(start)
            if (page := file.read(_PAGE_BYTES))[0] == _TABLE_LEAF:
                file.seek(_PAGE_BYTES)  # the table's root
                file.write(page.ljust(_PAGE_BYTES, b"\0"))
                yield from _rows_of_page(path, min(int.from_bytes(page[3:5]), _PAGE_BYTES // 8))


def _rows_of_page(path: Path, count: int) -> Iterator[tuple[Any, ...]]:
    """One query for each, since a long row goes on in other pages, which may be lost."""
    with closing(connect_read_only(path, immutable=True)) as database:
        for number in range(count):
            with suppress(apsw.Error, UnicodeDecodeError):
                yield from database.execute("SELECT * FROM page LIMIT 1 OFFSET ?", (number,)).fetchall()
