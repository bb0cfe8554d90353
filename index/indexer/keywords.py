"""Keeps the words of the index current: on news from the watcher, before each search, and now and then."""

import asyncio
import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import apsw

from common.database import DAMAGE
from common.errors import WtermError
from common.left_out import Reason
from index.indexer.status import StatusTracker
from index.indexer.updater import Updater
from index.indexer.workers import Workers, WorkersBroken
from index.settings import IndexSettings
from index.store.database import Store, totals
from index.tree.changes import Changes
from index.tree.scan import TooManyFiles
from index.tree.watcher import Watcher, start_watcher

DEBOUNCE_SECONDS = 0.2
_LONGEST_DEBOUNCE = 10  # times that
RESCAN_SECONDS = 20 * 60
RETRY_SECONDS = 15
_GIT_CHECK_SECONDS = 10
_CHEAP_SCAN_SECONDS = 0.05
_FLOOD = 1_000


class KeywordIndex:
    def __init__(self, root: Path, store: Store, tracker: StatusTracker, settings: IndexSettings) -> None:
        self.settings = settings
        self._store, self._tracker = store, tracker
        self.workers = Workers()
        self._updater = Updater(root, store, self.workers)
        self._watcher: Watcher | None = start_watcher(root) if settings.watch else None
        self._pending = Changes({""})
        self._running: asyncio.Task[None] | None = None
        self._scan_seconds, self._scanned_at = 0.0, time.monotonic()
        self._pending_failure = self._draft_failure = ""
        self._exceeded_limit = 0  # which the project is known to be over, until there is news

    async def flush(self, suspects: Iterable[str] = ()) -> None:
        """Return once every change made before now is in the index. The empty path makes it look at every file."""
        if self._tracker.scanning and self._running:  # the first scan sets the watches, and with them needs no second
            await asyncio.wait([self._running])
        watcher, suspects = self._watcher, list(suspects)
        if not (watcher and watcher.sees_all) or (not watcher.is_prompt and self._scan_seconds < _CHEAP_SCAN_SECONDS):
            suspects.append("")
        for path in suspects:
            self._pending.upsert(path)
            self._exceeded_limit = 0
        await self._apply()

    async def flush_and_parse(self, suspects: Iterable[str] = ()) -> None:
        """`flush`, and wait until no file is a draft."""
        await self.flush(suspects)
        await self._tracker.until(lambda: not self.has_drafts() or self._draft_failure)
        if self.has_drafts():
            raise WtermError(self._draft_failure)

    @property
    def left_out(self) -> dict[str, Reason]:
        return self._updater.left_out

    def has_drafts(self) -> bool:
        with self._store.reading() as db:
            return totals(db).drafts > 0

    async def keep_current(self) -> None:
        rest = RETRY_SECONDS
        while True:
            try:
                await self._apply()
            except WtermError:
                await asyncio.sleep(rest)
                rest = min(2 * rest, RESCAN_SECONDS)
            else:
                rest = RETRY_SECONDS
                await self._news(min(self._scanned_at + RESCAN_SECONDS - time.monotonic(), _GIT_CHECK_SECONDS))
                await self._quiet()
            if time.monotonic() - self._scanned_at >= RESCAN_SECONDS:
                self._pending.rescan()

    async def keep_parsing(self) -> None:
        while True:
            await self._tracker.until(self.has_drafts)
            try:
                await self.flush(await asyncio.to_thread(self._updater.parse_drafts, self._tracker.announce))
                await asyncio.to_thread(self._store.checkpoint)
            except (WtermError, OSError, apsw.Error) as error:
                self._draft_failure = self._failed(error)
                await asyncio.sleep(RETRY_SECONDS)
                self._draft_failure = ""
                self._tracker.note("update", "")

    async def _news(self, seconds: float) -> None:
        loop, heard = asyncio.get_running_loop(), asyncio.Event()
        if self._watcher:
            loop.add_reader(self._watcher.fileno(), heard.set)
        with suppress(TimeoutError):
            await asyncio.wait_for(heard.wait(), seconds)
        if self._watcher:
            loop.remove_reader(self._watcher.fileno())

    async def _quiet(self) -> None:
        """Let a burst of changes, such as a checkout, end."""
        for _ in range(_LONGEST_DEBOUNCE):
            if not self._take_news():
                return
            await asyncio.sleep(DEBOUNCE_SECONDS)

    def _take_news(self) -> bool:
        if not self._watcher or self._is_updating():  # an update adds watches, from its thread
            return False
        self._pending.extend(news := self._watcher.take())
        if not self._watcher.is_prompt and len(self._pending.upserts) > _FLOOD:  # in which FSEvents drops news unsaid
            self._pending.rescan()
        if news:
            self._exceeded_limit = 0
        return bool(news)

    def _is_updating(self) -> bool:
        return self._running is not None and not self._running.done()

    async def _apply(self) -> None:
        # An update that is under way may have passed a file before it changed, so one more must follow it.
        if self._running and self._is_updating():
            await asyncio.wait([self._running])
        if not (self._running and self._is_updating()):
            self._take_news()
            if self._updater.is_behind_git():
                self._exceeded_limit = 0
            elif not self._pending:
                return
            if self._exceeded_limit == self.settings.max_files:
                raise WtermError(self._pending_failure)
            self._exceeded_limit = 0
            self._running = asyncio.create_task(self._update(self._pending))
            self._pending = Changes()
        await asyncio.wait([self._running])  # which, unlike a bare await, leaves it running if we are cancelled
        if self._pending_failure:
            raise WtermError(self._pending_failure)

    async def _update(self, changes: Changes) -> None:
        started, tracker, is_scan = time.monotonic(), self._tracker, "" in changes.upserts
        try:
            await asyncio.to_thread(
                self._updater.update, changes, self.settings.max_files, self._watcher, self._progress
            )
        except Exception as error:
            changes.extend(self._pending)
            self._pending, self._pending_failure = changes, self._failed(error)
            self._exceeded_limit = error.limit if isinstance(error, TooManyFiles) else 0
        else:
            self._pending_failure = ""
            tracker.note("update", self._draft_failure)
        if is_scan:
            self._scanned_at = time.monotonic()
            self._scan_seconds = self._scanned_at - started
        tracker.scanning, tracker.indexing = False, None
        tracker.watching = bool(self._watcher and self._watcher.sees_all)
        tracker.announce()

    def _progress(self, done: int, total: int) -> None:
        if done % 200 == 50:  # a few files are not worth a flicker of the status line
            self._tracker.indexing = (done, total)
            self._tracker.announce()

    def _failed(self, error: Exception) -> str:
        if isinstance(error, (*DAMAGE, WorkersBroken)):
            self._store.give_up(error)
        if not isinstance(error, WtermError):
            logging.getLogger(__name__).error("An update failed", exc_info=error)
        message = str(error) if isinstance(error, WtermError) else f"The index could not be updated: {error}."
        self._tracker.note("update", message)
        return message
