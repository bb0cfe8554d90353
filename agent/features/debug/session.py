"""One debugged program: starting it, its breakpoints, running it, and ending it with its children."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from agent.features.debug.adapters import DebugTarget
from agent.features.debug.connection import DapConnection
from common.errors import WtermError
from common.processes import group_tethered
from common.rpc import Json

Exceptions = Literal["none", "uncaught", "all"]

START_SECONDS = 60

_BLOCKED_AFTER_SECONDS = 1.5
_PAUSE_SECONDS, _PAUSE_REPEATS = 1.0, 3
_CLIENT = {"clientID": "wterm", "pathFormat": "path", "linesStartAt1": True, "columnsStartAt1": True}
# The names under which debugpy, lldb, gdb and others offer to stop on exceptions.
_FILTERS: dict[Exceptions, tuple[str, ...]] = {
    "none": (),
    "uncaught": ("uncaught", "unhandled", "Unhandled"),
    "all": ("uncaught", "raised", "cpp_throw", "swift_throw", "throw", "all", "All"),
}


class Breakpoint(NamedTuple):
    path: Path
    line: int
    condition: str = ""


class DebugSession(DapConnection):
    def __init__(self, target: DebugTarget) -> None:
        super().__init__(target.adapter, target.endpoint)
        self.target = target
        self.stop_reported = False  # a stop that came between two calls must be seen before the program runs on
        self.output_reported = 0  # of `output_total`
        self.ended_by = ""
        self._placed: dict[Breakpoint, Json] = {}
        self._tether = ExitStack()
        self._descendants: set[psutil.Process] = set()
        self._group: int | None = None

    async def start(self, breakpoints: Sequence[Breakpoint], exceptions: Exceptions) -> None:
        hello = _CLIENT | {"adapterID": self.name, "supportsVariableType": True}
        self.capabilities.update(await self.request("initialize", hello))
        # debugpy otherwise passes over breakpoints in installed packages, and lists its own frames if it need not.
        libraries = any("lib/python" in str(point.path) for point in breakpoints)
        arguments = self.target.arguments | ({"justMyCode": not libraries} if self.name == "debugpy" else {})
        # debugpy and gdb answer this only after `configurationDone`.
        starting = asyncio.create_task(self.request(self.target.request, arguments, START_SECONDS))
        starting.add_done_callback(lambda _: self.wake())
        try:
            async with asyncio.timeout(START_SECONDS):
                while not self.initialized and not (starting.done() and starting.exception()):
                    await self.next_change()
            if self.initialized:
                await self.set_breakpoints(breakpoints)
                await self.set_exceptions(exceptions)
            if self.initialized and self.capabilities.get("supportsConfigurationDoneRequest"):
                with suppress(WtermError):  # the failure of the launch says more
                    await self.request("configurationDone", {})
            await starting
        except TimeoutError:
            raise WtermError(f"{self.name} was not ready in {START_SECONDS} s.") from None
        finally:
            starting.cancel()

    async def set_breakpoints(self, breakpoints: Sequence[Breakpoint]) -> None:
        """Replace them all."""
        if any(one.condition for one in breakpoints) and not self.capabilities.get("supportsConditionalBreakpoints"):
            raise WtermError(f"{self.name} has no conditional breakpoints.")
        for path in dict.fromkeys(point.path for point in (*self._placed, *breakpoints)):
            points = [point for point in dict.fromkeys(breakpoints) if point.path == path]
            wanted = [{"line": one.line} | ({"condition": one.condition} if one.condition else {}) for one in points]
            answer = await self.request("setBreakpoints", {"source": {"path": str(path)}, "breakpoints": wanted})
            kept = {point: placed for point, placed in self._placed.items() if point.path != path}
            self._placed = kept | dict(zip(points, answer.get("breakpoints", ()), strict=False))

    async def set_exceptions(self, exceptions: Exceptions) -> None:
        if offered := [option["filter"] for option in self.capabilities.get("exceptionBreakpointFilters") or ()]:
            filters = [name for name in offered if name in _FILTERS[exceptions]]
            await self.request("setExceptionBreakpoints", {"filters": filters})

    def placements(self) -> dict[Breakpoint, Json]:
        """What the adapter made of each breakpoint."""
        return {
            point: placed | self.breakpoint_updates.get(placed.get("id", -1), {})
            for point, placed in self._placed.items()
        }

    @property
    def over(self) -> bool:
        return self.terminated or bool(self.close_reason)

    async def threads(self) -> list[Json]:
        return list((await self.request("threads", {}))["threads"])

    async def thread(self, asked: int | None) -> int:
        if chosen := asked or (self.stopped or {}).get("threadId"):
            return int(chosen)
        if not (threads := await self.threads()):
            raise WtermError("The program has no thread yet.")
        return int(threads[0]["id"])

    async def resume(self, command: str, thread: int | None) -> None:
        arguments = {"threadId": await self.thread(thread)}
        was, self.stopped = self.stopped, None  # the next stop may come before the reply
        self.stop_reported = False
        try:
            await self.request(command, arguments)
        except WtermError:
            self.stopped, self.stop_reported = self.stopped or was, not self.stopped
            if not self.over:
                raise

    async def pause(self, thread: int | None) -> None:
        thread = await self.thread(thread)
        await self.request("pause", {"threadId": thread})
        if self.name == "debugpy":
            # It stops a thread at its next line, which a deadlocked one never reaches. Its stack can still be read.
            await self.wait(_BLOCKED_AFTER_SECONDS)
            self.stopped = self.stopped or {"reason": "blocked in a call", "threadId": thread}
        elif self.name == "lldb":
            # It resumes a program after saying so, as at the end of an attach, and drops a pause that comes between.
            for _ in range(_PAUSE_REPEATS):
                await self.wait(_PAUSE_SECONDS)
                if self.stopped or self.over:
                    break
                await self.request("pause", {"threadId": thread})

    async def wait(self, seconds: float) -> None:
        """Until it stops or ends, or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self.over:
                    self._tether_debuggee()
                    if self.stopped and self.stopped.get("text") == "SystemExit":  # debugpy takes `exit(1)` for a crash
                        await self.resume("continue", None)
                    elif self.stopped:
                        break
                    elif not self.over:
                        await self.next_change()
        self._note_descendants()

    async def aclose(self) -> None:
        """End a launched program and all that it started. One that was attached to runs on."""
        launched = self.target.request == "launch"
        try:
            self._tether_debuggee()
            self._note_descendants()
            with suppress(WtermError):
                await self.request("disconnect", {"terminateDebuggee": launched}, seconds=0.5 if launched else 10)
        finally:
            for process in self._descendants:
                with suppress(psutil.Error):  # psutil does not signal a pid that has been reused
                    process.kill()
            self._tether.close()
            await self.disconnect()

    def _note_descendants(self) -> None:
        """Children that left the process group can be found only while their parents live."""
        if self.pid and self.target.request == "launch" and not self.close_reason:
            with suppress(psutil.Error):
                self._descendants = {process for process in self._descendants if process.is_running()}
                self._descendants |= set(psutil.Process(self.pid).children(recursive=True))

    def _tether_debuggee(self) -> None:
        """Adapters give the program a process group of its own, which would not end with theirs."""
        if self.debuggee_pid and self._group is None and self.target.request == "launch":
            self._group = self.debuggee_pid
            self._note_descendants()
            if any(process.pid == self._group for process in self._descendants):
                self._tether.enter_context(group_tethered(self._group))
