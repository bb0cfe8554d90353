"""The agent's process: started when wanted, and again when it dies."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

from agent.protocol.events import Notice
from agent.protocol.link import AgentGone, AgentLink
from common.errors import WtermError
from common.restarts import NEVER, RestartPolicy

MAX_RESTARTS = 3  # in a minute


class AgentProcess:
    def __init__(
        self,
        connect: Callable[[], AbstractAsyncContextManager[AgentLink]],
        tell: Callable[[Notice], None],
        changed: Callable[[], None],
    ) -> None:
        self.current: AgentLink | None = None
        self._connect, self._tell, self._changed = connect, tell, changed
        self._settled = asyncio.Event()  # there is a link, or no hope of one
        self._task: asyncio.Task[None] | None = None
        self._trouble = ""

    @property
    def starting(self) -> bool:
        return self._task is not None and not self._task.done() and not self._settled.is_set()

    def start(self) -> None:
        if self._task is None or self._task.done() or self._task.cancelling():
            self._settled.clear()
            self._trouble = "The agent is not running."
            self._task = asyncio.create_task(self._keep_alive(after=self._task))
            self._changed()

    def let_go(self) -> None:
        """End it, without waiting. Whatever next needs it starts another."""
        if self._task and not self._task.cancelling():
            self.current = None
            self._task.cancel()

    async def stop(self) -> None:
        self.let_go()
        if self._task:
            await asyncio.wait([self._task])

    async def link(self) -> AgentLink:
        self.start()
        await self._settled.wait()
        if self.current is None:
            raise AgentGone(self._trouble)
        return self.current

    async def _keep_alive(self, after: asyncio.Task[None] | None) -> None:
        restarts, restarted = RestartPolicy((*[0] * MAX_RESTARTS, NEVER), forget_after=60), False
        try:
            if after:
                await asyncio.wait([after])
            while True:
                restarts.started()
                reason = await self._serve(restarted)
                restarts.failed(f"It keeps stopping. {reason}")
                restarts.check()
                restarted = True
        except Exception as error:
            if not isinstance(error, WtermError | OSError):
                asyncio.get_running_loop().call_exception_handler({"message": "No agent", "exception": error})
            self._trouble = f"The agent is not running. {error}"
            self._tell(Notice(f"{self._trouble}\nYour next prompt tries again.", "error"))
        finally:
            if self._task is asyncio.current_task():
                self._settled.set()

    async def _serve(self, restarted: bool) -> str:
        """Run one process until it ends, and say why it did. One that never gets going raises."""
        try:
            async with self._connect() as link:
                if restarted:
                    self._tell(Notice("The agent stopped unexpectedly, and was restarted.", "warning"))
                self.current = link
                self._settled.set()
                self._changed()
                await link.wait_closed()
                self._settled.clear()
        except AgentGone as error:
            if self.current is None:
                raise
            return str(error)
        finally:
            self.current = None
            self._settled.clear()
        return ""
