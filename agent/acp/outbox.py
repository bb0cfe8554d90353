"""Sends a conversation's events to the client, in order."""

import asyncio
import logging
from typing import Any

import msgspec
from acp import Client

from agent.acp import extensions
from agent.acp.updates import exact_update, nearest_updates
from agent.protocol import events
from common.errors import WtermError


class Outbox:
    def __init__(self, client: Client, session_id: str, extended: bool) -> None:
        self.client, self.session_id, self.extended = client, session_id, extended
        self._queue: asyncio.Queue[events.Event] = asyncio.Queue()
        self._sender: asyncio.Task[None] | None = None

    def put(self, event: events.Event) -> None:
        self._queue.put_nowait(event)
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_all())

    async def flush(self) -> None:
        """A request or a response must not overtake the events before it."""
        await self._queue.join()

    async def request(self, method: str, params: dict[str, Any]) -> Any:
        await self.flush()
        try:
            return await self.client.ext_method(method, params)
        except ConnectionError:
            raise WtermError("The window has closed.") from None

    async def _send_all(self) -> None:
        while not self._queue.empty():
            try:
                await self._send(self._queue.get_nowait())
            except ConnectionError:  # the client has gone, and we are about to
                pass
            except Exception:
                logging.getLogger(__name__).exception("An event could not be sent")
            finally:
                self._queue.task_done()

    async def _send(self, event: events.Event) -> None:
        if update := exact_update(event):
            await self.client.session_update(self.session_id, update)
        elif self.extended:
            params = {"sessionId": self.session_id, "event": msgspec.to_builtins(event)}
            await self.client.ext_notification(extensions.EVENT, params)
        else:
            for update in nearest_updates(event):
                await self.client.session_update(self.session_id, update)
