"""Does, while the user types, what the first request would otherwise wait for."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from agent.core.schemas import schema_of
from agent.core.tool_catalog import all_tools
from agent.model.response import Response
from common.errors import WtermError
from common.litellm_loader import load_litellm


def start_warming(too_late: Callable[[], bool]) -> None:
    """In a daemon thread, since the process must be able to end meanwhile."""
    threading.Thread(target=_load, args=(asyncio.get_running_loop(), too_late), daemon=True).start()


def _load(loop: asyncio.AbstractEventLoop, too_late: Callable[[], bool]) -> None:
    load_litellm()
    for tool in all_tools().values():
        schema_of(tool)
    if loop.is_running() and not too_late():
        asyncio.run_coroutine_threadsafe(_rehearse(), loop)


async def _rehearse() -> None:
    """litellm loads much only at a first request. It answers these itself, and nothing is sent."""
    for model in ("openai/gpt-4o", "anthropic/claude-sonnet-4-5"):
        request = {"model": model, "messages": [{"role": "user", "content": "?"}], "mock_response": "!"}
        with suppress(WtermError):
            await Response("", lambda event: None).read(request, first_wait=60, later_wait=60)
    getattr(load_litellm(), "module_level_aclient", None)  # made on first use, when it reads the CA certificates
