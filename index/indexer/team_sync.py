"""Keeps the team's server in step, beside the local work and never in its way."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from common.errors import WtermError
from index.embedding.backfill import Backfill
from index.indexer.status import StatusTracker
from index.store import vectors
from index.store.vectors import Vectors
from index.team.settings import TeamSettings

if TYPE_CHECKING:
    from index.team.replica import Replica

REST_SECONDS = 5.0  # between syncs, so that a burst of saves is one; it doubles with each failure
MAX_REST_SECONDS = 15 * 60
QUERY_SECONDS = 0.2
QUERY_FRAGMENTS = 100


class TeamSync:
    """With no server in the settings it does nothing, and loads nothing."""

    def __init__(self, tracker: StatusTracker, settings: TeamSettings) -> None:
        self._tracker, self._settings = tracker, settings
        self._backfill: Backfill | None = None
        self._replica: Replica | None = None
        self._joining = threading.Lock()
        self._wanted = self._tried = self._failures = 0
        self._hurry = asyncio.Event()
        self._has_borrowed = self._answers_late = False
        self.is_borrowing = False

    @property
    def is_settled(self) -> bool:
        return self._tried == self._wanted

    @property
    def is_copying(self) -> bool:
        return self._replica is not None and self._replica.is_copying

    def hurry(self) -> None:
        """Somebody is waiting: rest no longer, and give a server that failed another try."""
        self._failures = 0
        self._hurry.set()

    async def borrow(self, backfill: Backfill, is_small: bool) -> None:
        """Take what vectors the team has. A file that was just saved is new to the team too, so it does not wait."""
        if self._settings.url and not self._failures and not (is_small and self._has_borrowed):
            self._backfill, self.is_borrowing, self._has_borrowed, self._answers_late = backfill, True, True, False
            try:
                await self._attempt(lambda replica: replica.borrow())
            finally:
                self.is_borrowing = False
                self._tracker.announce()

    def publish_soon(self, backfill: Backfill) -> None:
        if self._settings.url:
            self._backfill, self._wanted = backfill, self._wanted + 1

    async def keep_in_step(self) -> None:
        while True:
            await self._tracker.until(lambda: not self.is_settled or (self._failures and self._wanted))
            wanted = self._wanted
            await self._attempt(lambda replica: replica.publish())
            self._tried = wanted
            if self.is_settled:
                self._hurry.clear()
            self._tracker.announce()
            with suppress(TimeoutError):
                seconds = min(REST_SECONDS * 2 ** min(self._failures, 20), MAX_REST_SECONDS)
                await asyncio.wait_for(self._hurry.wait(), seconds)

    async def search(self, query: Vectors) -> None:
        """While the copy is under way, get a query's nearest vectors first. One late answer ends the asking."""
        if self._replica and self.is_copying and not self._answers_late:
            try:
                asking = asyncio.to_thread(self._replica.search, vectors.pack(query), QUERY_FRAGMENTS)
                await asyncio.wait_for(asking, QUERY_SECONDS)
            except (TimeoutError, WtermError):
                self._answers_late = True

    async def _attempt(self, work: Callable[["Replica"], None]) -> None:
        try:
            await asyncio.to_thread(lambda: work(self._joined()))
        except Exception as error:
            logging.getLogger(__name__).warning("The team's sync failed", exc_info=error)
            self._failures += 1
            self._tracker.note("team", f"The team index is not in step: {str(error).rstrip('.')}.")
        else:
            self._failures = 0
            self._tracker.note("team", "")

    def _joined(self) -> "Replica":
        from index.indexer.checkout import LocalIndex, join

        with self._joining:
            assert self._backfill
            self._replica = self._replica or join(LocalIndex(self._backfill), self._settings)
            return self._replica
