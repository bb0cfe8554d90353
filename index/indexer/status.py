"""The indexer's status, and waiting for it to change."""

import asyncio
from collections.abc import Callable
from typing import Literal

from index.messages import Phase, Status
from index.store.database import Store, totals
from index.tree.merkle import root_hash

Topic = Literal["update", "download", "embedder", "team"]


class StatusTracker:
    """Whoever changes a field calls `announce`, from any thread."""

    def __init__(self, store: Store) -> None:
        self._store, self._loop = store, asyncio.get_running_loop()
        self._changed = asyncio.Event()
        self.scanning = True
        self.indexing: tuple[int, int] | None = None
        self.embedding = False
        self.embedder = ""
        self.embedded = 0
        self.watching = False
        self.notes: dict[Topic, str] = {}

    def announce(self) -> None:
        self._loop.call_soon_threadsafe(self._wake)

    def note(self, topic: Topic, text: str) -> None:
        if self.notes.get(topic, "") != text:
            self.notes = {**self.notes, topic: text}
            self.announce()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._changed.wait()

    def status(self) -> Status:
        with self._store.reading() as db:
            now, root = totals(db), root_hash(db).hex()
        phase: Phase = "ready"
        done = total = 0
        if self.indexing:
            phase, (done, total) = "indexing", self.indexing
        elif self.notes.get("update"):
            phase = "failed"
        elif self.scanning:
            phase = "scanning"
        elif now.drafts:
            phase, done, total = "parsing", now.files - now.drafts, now.files
        elif self.embedding:
            phase, done, total = "embedding", now.vectors, now.fragments
        note = " ".join(filter(None, self.notes.values()))
        counts = (now.files, now.fragments, now.vectors if self.embedder else 0, self.embedded)
        return Status(phase, done, total, *counts, self.embedder, note, root, self.watching)
