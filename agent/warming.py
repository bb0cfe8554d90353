"""Does, while the user types, what the first request would otherwise wait for."""

import asyncio
import threading
from contextlib import suppress

from agent.model.response import Response
from agent.tools.catalog import all_tools
from agent.tools.schemas import schema_of
from index.common.errors import WtermError
from index.common.litellm_loader import load_litellm


def start_warming() -> None:
    """In a daemon thread, since the process must be able to end meanwhile."""
    threading.Thread(target=_load, args=(asyncio.get_running_loop(),), daemon=True).start()


def _load(loop: asyncio.AbstractEventLoop) -> None:
    load_litellm()
    for tool in all_tools().values():
        schema_of(tool)
    if loop.is_running():
        asyncio.run_coroutine_threadsafe(_rehearse(), loop)


async def _rehearse() -> None:
    """litellm loads much only at its first request. It answers this one itself, and nothing is sent."""
    request = {"model": "openai/gpt-4o", "messages": [{"role": "user", "content": "?"}], "mock_response": "!"}
    with suppress(WtermError):
        await Response("", lambda event: None).read(request, first_wait=60, later_wait=60)
