"""A conversation's one debugged program, and its time to live."""

import asyncio
from collections.abc import Sequence

from agent.features.bridge import Context
from agent.features.debug.adapters import Plan
from agent.features.debug.session import Breakpoint, Exceptions, Session
from agent.protocol.events import Indicator
from common.errors import WtermError


class Debugger:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._session: Session | None = None
        self._watching: asyncio.Task[None] | None = None
        self._ending = asyncio.Event()
        self._why_none = "Nothing is being debugged. Use launch or attach."
        self.last: Session | None = None  # its output can be read after its end
        self.output_told = 0
        self.time_to_live: asyncio.Timeout | None = None

    @property
    def active(self) -> bool:
        return self._session is not None and not self._session.over

    @property
    def session(self) -> Session:
        if not self._session:
            raise WtermError(self._why_none)
        return self._session

    def refuse_a_second(self) -> None:
        if self.active:
            raise WtermError(f"Already debugging {self.session.plan.subject}. There can be only one: stop it first.")

    async def begin(self, plan: Plan, breakpoints: Sequence[Breakpoint], exceptions: Exceptions) -> Session:
        self.refuse_a_second()
        await self.aclose()
        session = self._session = self.last = Session(plan)
        self.output_told, self._ending = 0, asyncio.Event()
        self._watching = asyncio.create_task(self._watch(session))
        try:
            await session.start(breakpoints, exceptions)
        except BaseException:
            await self.aclose()
            raise
        return session

    async def stop(self) -> str:
        plan = self.session.plan if self.active else None
        await self.aclose()
        if not plan:
            return "Nothing is being debugged."
        return f"Ended {plan.subject}." if plan.request == "launch" else f"Detached from {plan.subject}. It runs on."

    async def aclose(self) -> None:
        self._ending.set()
        if self._session:
            self._session.wake()
        if self._watching:
            await asyncio.shield(self._watching)

    async def _watch(self, session: Session) -> None:
        """The one place where a session ends, whatever ends it."""
        seconds = self._context.settings.debug.ttl_seconds
        self._context.emit(Indicator("debug", "Debugging", "/debug-stop"))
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
            self._context.emit(Indicator("debug", ""))
