"""Runs actions, and holds input back meanwhile, so that keys typed ahead reach what is opening or what lay under."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from textual.app import App
from textual.message_pump import MessagePump
from textual.screen import Screen

Run = Callable[[], object]  # what it returns is awaited, if it can be

_ACTION_SECONDS = 15.0
_DIALOG_SECONDS = 2.0  # a dialog that is busy for longer is not about to close


class ActionRunner:
    def __init__(
        self, app: App[Any], before: Callable[[], None], after: Callable[[], None], report: Callable[[Exception], None]
    ) -> None:
        self.holds = 0  # input waits while there are any
        self.on_release: Callable[[], None] = lambda: None
        self._app, self._before, self._after, self._report = app, before, after, report
        self._tasks: set[asyncio.Task[None]] = set()
        self._screen_waiters: set[asyncio.Event] = set()

    def perform(self, run: Run) -> None:
        """Keys wait until it is over, or has put a dialog up."""
        self._hold(lambda: self._start(run), _ACTION_SECONDS)

    def screen_opened(self) -> None:
        for waiter in self._screen_waiters:
            waiter.set()

    def hold_for_answer(self, dialog: Screen[Any]) -> None:
        """Keys wait until the dialog has dealt with those that it was sent, and has gone if they closed it."""
        self._hold(lambda: self._answered(dialog), _DIALOG_SECONDS)

    def _hold(self, until: Callable[[], Awaitable[None]], most_seconds: float) -> None:
        def release() -> None:
            self.holds -= 1
            asyncio.get_running_loop().call_soon(self.on_release)

        async def wait() -> None:
            with suppress(TimeoutError):
                async with asyncio.timeout(most_seconds):
                    await until()
            self._after()
            if not self._app.call_later(release):  # after any change of focus that was asked for
                release()

        self.holds += 1
        self._app.call_later(lambda: self._app.run_worker(wait()) and None)  # after the keys that Textual still has

    async def _start(self, run: Run) -> None:
        self._screen_waiters.add(settled := asyncio.Event())
        self._tasks.add(task := asyncio.create_task(self._run(run)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: settled.set())
        try:
            await settled.wait()
        finally:
            self._screen_waiters.discard(settled)

    async def _run(self, run: Run) -> None:
        try:
            self._before()
            if inspect.isawaitable(outcome := run()):
                await outcome
        except Exception as error:
            self._report(error)

    async def _answered(self, dialog: Screen[Any]) -> None:
        """Each widget handles its messages in order, so a callback that takes a key's path arrives after the key.

        The path is taken twice: for the key, and for the message that the key's binding may have sent.
        """
        for _ in range(2):
            for node in (dialog.focused or dialog).ancestors_with_self:
                if dialog in self._app.screen_stack:
                    await _caught_up(node)
        if dialog not in self._app.screen_stack and (closed := getattr(dialog, "closed", None)):
            await closed.wait()


async def _caught_up(node: MessagePump) -> None:
    reached = asyncio.Event()
    if node.call_later(reached.set):
        await reached.wait()
