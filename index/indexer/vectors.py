"""Keeps the vectors current, behind the words. Nothing that goes wrong here stops a search."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from common.database import DAMAGE
from common.errors import WtermError
from index.embedding.backfill import Backfill
from index.embedding.models import load_embedder
from index.indexer.keywords import KeywordIndex
from index.indexer.status import StatusTracker
from index.indexer.team_sync import TeamSync
from index.messages import Configuration
from index.search.query import QueryVector
from index.store.database import Store, Totals, totals
from index.store.paths import remove_database

FIRST_BACKOFF_SECONDS = 1.0
MAX_BACKOFF_SECONDS = 30 * 60
PATIENT_TRIES = 3  # before whoever waits for the vectors is told that they are not coming
QUERY_SECONDS = 5.0
_LOAD_SECONDS = 20.0
_CATCH_UP_SECONDS = 0.3
_CATCH_UP_FRAGMENTS = 64
_QUERY_REST_SECONDS = 30.0
_ENOUGH_VECTORS = 0.7


class VectorIndex:
    """One for each configuration."""

    def __init__(
        self, root: Path, store: Store, tracker: StatusTracker, keywords: KeywordIndex, settings: Configuration
    ) -> None:
        self._root, self._store, self._tracker, self._keywords = root, store, tracker, keywords
        self._settings = settings
        self._is_off = settings.index.embedder == "none"
        self._backfill: Backfill | None = None
        self._team = TeamSync(tracker, settings.team)
        self._failures = 0
        self._settled_root: str | None = None  # the root hash for which the last pass was made
        self._retry_now = asyncio.Event()
        self._queries_rest_until = 0.0
        tracker.embedder, tracker.embedding = "", False
        for topic in ("download", "embedder", "team"):
            tracker.note(topic, "")

    async def keep_current(self) -> None:
        syncing = asyncio.create_task(self._team.keep_in_step())
        try:
            while not self._is_off:
                await self._tracker.until(lambda: not self._tracker.scanning and not self._is_settled())
                try:
                    await self._pass()
                except Exception as error:
                    await self._back_off(error)
        finally:
            syncing.cancel()

    async def complete(self) -> None:
        """Wait until every fragment has its vector and the team is told, or the embedder keeps failing."""
        self._failures, self._settled_root = 0, None
        self._retry_now.set()
        self._team.hurry()
        self._tracker.announce()
        await self._tracker.until(
            lambda: self._is_off or (self._is_settled() and self._team.is_settled) or self._failures >= PATIENT_TRIES
        )

    @property
    def backfill(self) -> Backfill | None:
        """Once the embedder is loaded."""
        return self._backfill

    def stop(self) -> None:
        self._is_off = True
        self._tracker.announce()

    async def embed_query(self, text: str) -> QueryVector | None:
        """The query's vector, or None if the search must go by words alone."""
        if self._is_off or time.monotonic() < self._queries_rest_until or not text.strip():
            return None
        if not self._backfill and self._has_enough_vectors():
            await self._briefly(lambda: self._backfill or self._failures, _LOAD_SECONDS)
        if not (backfill := self._backfill):
            return None
        if 0 < self._backlog() <= _CATCH_UP_FRAGMENTS and not self._team.is_borrowing:  # such as a file just saved
            await self._briefly(lambda: not self._backlog() or self._failures, _CATCH_UP_SECONDS)
        if not (self._has_enough_vectors() or self._team.is_copying):
            return None
        try:
            [vector] = await asyncio.wait_for(asyncio.to_thread(backfill.embed, [text]), QUERY_SECONDS)
        except Exception as error:
            self._queries_rest_until = time.monotonic() + _QUERY_REST_SECONDS
            self._report(error)
            return None
        if not self._failures:
            self._tracker.note("embedder", "")
        await self._team.search(vector)
        return QueryVector(backfill.embedder.identity, vector) if vector.any() else None

    async def _pass(self) -> None:
        tracker = self._tracker
        if not self._backfill:
            await tracker.until(lambda: self._has_enough_vectors() or not self._keywords.has_drafts())
            tracker.embedding = True
            tracker.announce()
            embedder = await asyncio.to_thread(load_embedder, self._settings.index, partial(tracker.note, "download"))
            self._backfill = await asyncio.to_thread(Backfill, self._root, self._store, embedder)
            tracker.embedder = embedder.name
            tracker.announce()
        await tracker.until(lambda: not self._keywords.has_drafts())
        await asyncio.to_thread(self._backfill.adopt_cached)
        if self._backlog():
            tracker.embedding = tracker.embedding or self._backlog() > _CATCH_UP_FRAGMENTS
            await self._team.borrow(self._backfill, is_small=self._backlog() <= _CATCH_UP_FRAGMENTS)
        while self._backlog():
            await tracker.until(lambda: not tracker.indexing and not self._keywords.has_drafts())
            await asyncio.to_thread(self._backfill.adopt_cached)
            count, changed = await asyncio.to_thread(self._backfill.embed_batch)
            tracker.embedded, self._failures = tracker.embedded + count, 0
            tracker.announce()
            if changed:
                await self._keywords.flush(changed)
        root_hash = tracker.status().root_hash
        tracker.embedding, self._failures = False, 0
        tracker.note("embedder", "")
        self._team.publish_soon(self._backfill)
        self._settled_root = root_hash
        tracker.announce()

    async def _back_off(self, error: Exception) -> None:
        if isinstance(error, DAMAGE) and self._backfill:
            remove_database(self._backfill.cache.path)
            self._store.give_up(error)
        # A model that cannot be loaded will not load a second later either.
        self._failures = self._failures + 1 if self._backfill else max(self._failures + 1, 2 * PATIENT_TRIES)
        self._tracker.embedding = False
        self._report(error)
        self._tracker.announce()
        self._retry_now.clear()
        with suppress(TimeoutError):
            seconds = FIRST_BACKOFF_SECONDS * 2 ** min(self._failures - 1, 20)
            await asyncio.wait_for(self._retry_now.wait(), min(seconds, MAX_BACKOFF_SECONDS))

    def _report(self, error: Exception) -> None:
        logging.getLogger(__name__).warning("The embedder failed", exc_info=not isinstance(error, WtermError) and error)
        unsaid = "it took too long" if isinstance(error, TimeoutError) else type(error).__name__
        reason = str(error).strip().partition("\n")[0][:300].rstrip(".") or unsaid
        name = self._settings.index.embedder
        self._tracker.note("embedder", f"The embedder ({name}) failed: {reason}. Search goes by words meanwhile.")

    async def _briefly(self, condition: Callable[[], object], seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._tracker.until(condition), seconds)

    def _is_settled(self) -> bool:
        if not (self._backfill and self._backfill.owns_the_vectors()):
            return False
        return self._settled_root == self._tracker.status().root_hash and not self._backlog()

    def _has_enough_vectors(self) -> bool:
        """A few vectors would only favour the files that happen to have them."""
        now = self._totals()
        return now.vectors > _ENOUGH_VECTORS * now.fragments

    def _backlog(self) -> int:
        now = self._totals()
        return now.fragments - now.vectors

    def _totals(self) -> Totals:
        with self._store.reading() as db:
            return totals(db)
