"""Ends a detached session that nothing is running in: after a time, or when there are too many such."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from app.session.control import request
from app.session.listing import all_sessions
from app.session.state import SessionState
from app.terminal.workspace import Workspace
from common.errors import WtermError

MAX_IDLE_SESSIONS = 5
_POLL_SECONDS = 60.0  # a job in the background ends without a word
_SETTLE_SECONDS = 1.0


class Lifetime:
    def __init__(
        self,
        state: SessionState,
        workspace: Workspace,
        agent_work: Callable[[], list[str]],
        publish: Callable[[], None],
        expire: Callable[[], None],
    ) -> None:
        self.running: list[str] | None = None  # as last seen; None while attached
        self._state, self._workspace = state, workspace
        self._agent_work, self._publish, self._expire = agent_work, publish, expire
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def idle_seconds(self) -> float:
        return self._workspace.settings.idle_hours * 3600

    def work(self) -> list[str]:
        """All that is running now. It may read the whole table of processes."""
        return self._agent_work() + [job for shell in self._workspace.shells for job in shell.jobs()]

    def attached(self) -> None:
        self.running = None
        self._check_in(None)

    def detached(self) -> None:
        self._state.last_used = time.time()
        self.check()

    def changed(self) -> None:
        """Something has been printed, or the agent has done something."""
        if self.running is not None and not (self._timer and self._timer.when() < self._loop.time() + _SETTLE_SECONDS):
            self._check_in(_SETTLE_SECONDS)

    def check(self) -> None:
        before, self.running = self.running, self.work()
        if self.running or before:
            self._state.last_used = time.time()
        self._publish()
        left = self._state.last_used + self.idle_seconds - time.time()
        if self.running:
            self._check_in(min(self.idle_seconds or _POLL_SECONDS, _POLL_SECONDS))
        elif self.idle_seconds and left <= 0:
            self._expire()
        else:
            self._check_in(left if self.idle_seconds else None)
            if before != []:
                self._loop.run_in_executor(None, _retire_oldest)

    def _check_in(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else self._loop.call_later(seconds, self.check)


def _retire_oldest() -> None:
    """Each looks for itself whether it is still idle."""
    idle = [one for one in all_sessions() if not one.summary.attached and not one.summary.running]
    for session in sorted(idle, key=lambda one: -one.summary.last_used)[MAX_IDLE_SESSIONS:]:
        with suppress(WtermError, OSError):
            request(session.address, "retire")
