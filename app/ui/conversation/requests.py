"""The agent's requests wait here, in view, until the user is in the panel and has stopped typing."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

PAUSE_SECONDS = 1.0


class RequestQueue:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.waiting: list[str] = []
        self.user_is_present: Callable[[], bool] = lambda: False
        self.on_request: Callable[[str], None] = lambda title: None  # as each comes to the front
        self.attended = True  # false while no client is attached
        self.mode_changes = 0  # made from a request, for which those that wait are decided anew
        self._changed, self._answered = changed, 0
        self._reviews: list[str] = []
        self._paused = False
        self._typing_until = 0.0
        self._woken = asyncio.Event()
        self._one_at_a_time = asyncio.Lock()

    @property
    def place(self) -> str:
        """That of the request in front, such as "3 of 20", among those that have waited together."""
        total = self._answered + len(self.waiting)
        return f"{self._answered + 1} of {total}" if total > 1 else ""

    @property
    def only_drafts_wait(self) -> bool:
        return len(self._reviews) == len(self.waiting)

    def typed(self, *, sent: bool = False) -> None:
        self._typing_until = 0 if sent else time.monotonic() + PAUSE_SECONDS

    def wake(self) -> None:
        """The user may have come."""
        self._woken.set()

    def pause(self, paused: bool) -> None:
        """While the next key belongs to the menu."""
        if self._paused and not paused:
            self.typed()  # the menu's action may take the user elsewhere
            self.wake()
        self._paused = paused

    @asynccontextmanager
    async def turn(self, title: str, *, is_draft: bool = False) -> AsyncIterator[None]:
        """Enters once it is this request's turn, and the user is ready for it."""
        self.waiting.append(title)
        self._reviews += [title] * is_draft
        self._changed()
        try:
            async with self._one_at_a_time:
                self.on_request(title)
                await self._user_is_ready()
                yield
        finally:
            self.waiting.remove(title)
            if is_draft:
                self._reviews.remove(title)
            self._answered = self._answered + 1 if self.waiting else 0
            self._changed()

    async def user_is_back(self) -> None:
        self.typed()  # the focus takes a moment to leave
        await self._user_is_ready()

    async def _user_is_ready(self) -> None:
        while (pause := self._typing_until - time.monotonic()) > 0 or self._paused or not self.user_is_present():
            self._woken.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(pause if pause > 0 else None):
                    await self._woken.wait()
