"""Painting in batches, so that a stream of events never comes between a key and its echo."""

import asyncio
import time
from collections.abc import Callable

# Seconds between frames, and how many times its own cost a frame then rests.
_WATCHED = 0.05, 8
_BESIDE = 0.5, 60


class Repaints:
    """`paint` returns the seconds after which time alone changes the picture, if it does."""

    def __init__(self, paint: Callable[[], float | None], watched: Callable[[], bool]) -> None:
        self._paint = paint
        self._watched = watched
        self._next: asyncio.TimerHandle | None = None
        self._last_frame = self._last_cost = 0.0
        self._stopped = False

    def soon(self) -> None:
        interval, rest = _WATCHED if self._watched() else _BESIDE
        self._at(self._last_frame + min(max(interval, rest * self._last_cost), 1.0))

    def now(self) -> None:
        self._at(0)

    def stop(self) -> None:
        self._stopped = True
        if self._next:
            self._next.cancel()

    def _at(self, when: float) -> None:
        if not self._stopped and (self._next is None or when < self._next.when()):
            if self._next:
                self._next.cancel()
            self._next = asyncio.get_running_loop().call_at(when, self._frame)

    def _frame(self) -> None:
        self._next = None
        began = time.thread_time()
        again = self._paint()
        self._last_frame, self._last_cost = asyncio.get_running_loop().time(), time.thread_time() - began
        if again is not None:
            self._at(self._last_frame + again)
