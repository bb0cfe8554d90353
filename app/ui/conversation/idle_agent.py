"""Lets an agent's process go while it has nothing to do, and starts another when the user is back."""

import asyncio

from app.ui.conversation.requests import RequestQueue
from app.ui.conversation.session import AgentSession

ATTACHED_SECONDS, DETACHED_SECONDS = 3600.0, 10.0


class IdleAgent:
    def __init__(self, session: AgentSession, requests: RequestQueue) -> None:
        self._session, self._requests = session, requests
        self._timer: asyncio.TimerHandle | None = None

    def changed(self) -> None:
        """Something has happened, so the time starts again. A process with the last client's variables has none."""
        self.cancel()
        if self._idle:
            seconds = ATTACHED_SECONDS if self._requests.attended else DETACHED_SECONDS
            stale = self._session.has_stale_client
            self._timer = asyncio.get_running_loop().call_later(0 if stale else seconds, self._rest)

    def wake(self) -> None:
        if self._session.resting:
            self._session.process.start()

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()

    @property
    def _idle(self) -> bool:
        session = self._session
        forgets = session.foreign and session.stored  # another agent may be unable to open a conversation again
        return bool(session.process.current) and not (session.running or self._requests.waiting or forgets)

    def _rest(self) -> None:
        if self._idle:
            self._session.resting = True
            self._session.process.let_go()
            if self._requests.user_is_present():
                self.wake()
