"""Requests wait here, in sight, until the user is in the panel and has stopped typing."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

PAUSE_SECONDS = 1.0


class Attention:
    def __init__(self, present: Callable[[], bool], changed: Callable[[], None], alert: Callable[[str], None]) -> None:
        self.waiting: list[str] = []
        self._present = present
        self._changed = changed
        self._alert = alert
        self._typing_until = 0.0
        self._stirred = asyncio.Event()
        self._one_at_a_time = asyncio.Lock()

    def typed(self, *, sent: bool = False) -> None:
        self._typing_until = 0 if sent else time.monotonic() + PAUSE_SECONDS

    def stir(self) -> None:
        """The user may have come."""
        self._stirred.set()

    @asynccontextmanager
    async def held(self, request: str) -> AsyncIterator[None]:
        self.waiting.append(request)
        self._changed()
        try:
            async with self._one_at_a_time:
                self._alert(request)
                await self._user_is_ready()
                yield
        finally:
            self.waiting.remove(request)
            self._changed()

    async def user_is_back(self) -> None:
        self.typed()  # the focus takes a moment to leave
        await self._user_is_ready()

    async def _user_is_ready(self) -> None:
        while (pause := self._typing_until - time.monotonic()) > 0 or not self._present():
            self._stirred.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(pause if pause > 0 else None):
                    await self._stirred.wait()
