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
from index.embedding.backfill import Filler
from index.embedding.models import load_embedder
from index.indexer.freshness import Freshness
from index.indexer.status import Board
from index.indexer.team_sync import Teamwork
from index.messages import Configuration
from index.places import remove_database
from index.search.query import Embedded
from index.store.database import Store, Totals, totals

FIRST_BACKOFF_SECONDS = 1.0
MAX_BACKOFF_SECONDS = 30 * 60
PATIENT_TRIES = 3  # before whoever waits for the vectors is told that they are not coming
QUERY_SECONDS = 5.0
_LOAD_SECONDS = 20.0
_CATCH_UP_SECONDS = 0.3
_CATCH_UP_FRAGMENTS = 64
_QUERY_REST_SECONDS = 30.0
_ENOUGH_VECTORS = 0.7


class Meaning:
    """One for each configuration."""

    def __init__(self, root: Path, store: Store, board: Board, freshness: Freshness, settings: Configuration) -> None:
        self._root, self._store, self._board, self._freshness = root, store, board, freshness
        self._settings = settings
        self._is_off = settings.index.embedder == "none"
        self._filler: Filler | None = None
        self._team = Teamwork(board, settings.team)
        self._failures = 0
        self._settled_root: str | None = None  # the root hash for which the last pass was made
        self._retry_now = asyncio.Event()
        self._queries_rest_until = 0.0
        board.embedder, board.embedding = "", False
        for topic in ("download", "embedder", "team"):
            board.note(topic, "")

    async def keep_current(self) -> None:
        syncing = asyncio.create_task(self._team.keep_in_step())
        try:
            while not self._is_off:
                await self._board.until(lambda: not self._board.scanning and not self._is_settled())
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
        self._board.announce()
        await self._board.until(
            lambda: self._is_off or (self._is_settled() and self._team.is_settled) or self._failures >= PATIENT_TRIES
        )

    def stop(self) -> None:
        self._is_off = True
        self._board.announce()

    async def embed_query(self, text: str) -> Embedded | None:
        """The query's vector, or None if the search must go by words alone."""
        if self._is_off or time.monotonic() < self._queries_rest_until or not text.strip():
            return None
        if not self._filler and self._has_enough_vectors():
            await self._briefly(lambda: self._filler or self._failures, _LOAD_SECONDS)
        if not (filler := self._filler):
            return None
        if 0 < self._backlog() <= _CATCH_UP_FRAGMENTS and not self._team.is_borrowing:  # such as a file just saved
            await self._briefly(lambda: not self._backlog() or self._failures, _CATCH_UP_SECONDS)
        if not (self._has_enough_vectors() or self._team.is_copying):
            return None
        try:
            [vector] = await asyncio.wait_for(asyncio.to_thread(filler.embed, [text]), QUERY_SECONDS)
        except Exception as error:
            self._queries_rest_until = time.monotonic() + _QUERY_REST_SECONDS
            self._report(error)
            return None
        if not self._failures:
            self._board.note("embedder", "")
        await self._team.search(vector)
        return Embedded(filler.embedder.identity, vector) if vector.any() else None

    async def _pass(self) -> None:
        board = self._board
        if not self._filler:
            await board.until(lambda: self._has_enough_vectors() or not self._freshness.has_drafts())
            board.embedding = True
            board.announce()
            embedder = await asyncio.to_thread(load_embedder, self._settings.index, partial(board.note, "download"))
            self._filler = await asyncio.to_thread(Filler, self._root, self._store, embedder)
            board.embedder = embedder.name
            board.announce()
        await board.until(lambda: not self._freshness.has_drafts())
        await asyncio.to_thread(self._filler.adopt_cached)
        if self._backlog():
            board.embedding = board.embedding or self._backlog() > _CATCH_UP_FRAGMENTS
            await self._team.borrow(self._filler, is_small=self._backlog() <= _CATCH_UP_FRAGMENTS)
        while self._backlog():
            await board.until(lambda: not board.indexing and not self._freshness.has_drafts())
            await asyncio.to_thread(self._filler.adopt_cached)
            count, changed = await asyncio.to_thread(self._filler.embed_batch)
            board.embedded, self._failures = board.embedded + count, 0
            board.announce()
            if changed:
                await self._freshness.flush(changed)
        root_hash = board.status().root_hash
        board.embedding, self._failures = False, 0
        board.note("embedder", "")
        self._team.publish_soon(self._filler)
        self._settled_root = root_hash
        board.announce()

    async def _back_off(self, error: Exception) -> None:
        if isinstance(error, DAMAGE) and self._filler:
            remove_database(self._filler.cache.path)
            self._store.give_up(error)
        # A model that cannot be loaded will not load a second later either.
        self._failures = self._failures + 1 if self._filler else max(self._failures + 1, 2 * PATIENT_TRIES)
        self._board.embedding = False
        self._report(error)
        self._board.announce()
        self._retry_now.clear()
        with suppress(TimeoutError):
            seconds = FIRST_BACKOFF_SECONDS * 2 ** min(self._failures - 1, 20)
            await asyncio.wait_for(self._retry_now.wait(), min(seconds, MAX_BACKOFF_SECONDS))

    def _report(self, error: Exception) -> None:
        logging.getLogger(__name__).warning("The embedder failed", exc_info=not isinstance(error, WtermError) and error)
        unsaid = "it took too long" if isinstance(error, TimeoutError) else type(error).__name__
        reason = str(error).strip().partition("\n")[0][:300].rstrip(".") or unsaid
        name = self._settings.index.embedder
        self._board.note("embedder", f"The embedder ({name}) failed: {reason}. Search goes by words meanwhile.")

    async def _briefly(self, condition: Callable[[], object], seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._board.until(condition), seconds)

    def _is_settled(self) -> bool:
        if not (self._filler and self._filler.owns_the_vectors()):
            return False
        return self._settled_root == self._board.status().root_hash and not self._backlog()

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
