"""A conversation's one debugged program, and its time to live."""

import asyncio
from collections.abc import Callable, Sequence

from agent.features.debug.adapters import DebugTarget
from agent.features.debug.session import Breakpoint, DebugSession, Exceptions
from agent.protocol.events import Event, Indicator
from common.errors import WtermError


class Debugger:
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self._session: DebugSession | None = None
        self._watching: asyncio.Task[None] | None = None
        self._ending = asyncio.Event()
        self._why_none = "Nothing is being debugged. Use launch or attach."
        self.last: DebugSession | None = None  # its output can be read after its end
        self.time_to_live: asyncio.Timeout | None = None

    @property
    def active(self) -> bool:
        return self._session is not None and not self._session.over

    @property
    def session(self) -> DebugSession:
        if not self._session:
            raise WtermError(self._why_none)
        return self._session

    def refuse_if_active(self) -> None:
        if self.active:
            raise WtermError(f"Already debugging {self.session.target.subject}. There can be only one: stop it first.")

    async def begin(
        self, target: DebugTarget, breakpoints: Sequence[Breakpoint], exceptions: Exceptions, seconds: float
    ) -> DebugSession:
        self.refuse_if_active()
        await self.aclose()
        session = self._session = self.last = DebugSession(target)
        self._ending = asyncio.Event()
        self._watching = asyncio.create_task(self._watch(session, seconds))
        try:
            await session.start(breakpoints, exceptions)
        except BaseException:
            await self.aclose()
            raise
        return session

    async def stop(self) -> str:
        target = self.session.target if self.active else None
        await self.aclose()
        if not target:
            return "Nothing is being debugged."
        if target.request == "launch":
            return f"Ended {target.subject}."
        return f"Detached from {target.subject}. It runs on."

    async def aclose(self) -> None:
        self._ending.set()
        if self._session:
            self._session.wake()
        if self._watching:
            await asyncio.shield(self._watching)

    async def _watch(self, session: DebugSession, seconds: float) -> None:
        """The one place where a session ends, whatever ends it."""
        self._emit(Indicator("debug", "Debugging", "/debug-stop"))
        why = "The program has ended."
        try:
            async with asyncio.timeout(seconds) as self.time_to_live:
                while not session.over and not self._ending.is_set():
                    await session.next_change()
        except TimeoutError:
            why = session.ended_by = f"The debugging session reached its time limit of {seconds:g} s, and was ended."
        finally:
            await session.aclose()
            self._session, self._why_none = None, f"{why} Use launch or attach."
            self._emit(Indicator("debug", ""))
