"""Does, while the user types, what the first request would otherwise wait for."""

import asyncio
import threading
from contextlib import suppress

from agent.acp.server import AgentServer
from agent.core.tools import schema_of
from agent.model.response import Response
from common.errors import WtermError
from common.litellm_loader import load_litellm


def start_warming(server: AgentServer) -> None:
    """In a daemon thread, since the process must be able to end meanwhile."""
    threading.Thread(target=_load, args=(asyncio.get_running_loop(), server), daemon=True).start()


def _load(loop: asyncio.AbstractEventLoop, server: AgentServer) -> None:
    load_litellm()
    for tool in server.tools():
        schema_of(tool)
    if loop.is_running() and not server.prompted:
        asyncio.run_coroutine_threadsafe(_rehearse(), loop)


async def _rehearse() -> None:
    """litellm loads much only at a first request. It answers these itself, and nothing is sent."""
    for model in ("openai/gpt-4o", "anthropic/claude-sonnet-4-5"):
        request = {"model": model, "messages": [{"role": "user", "content": "?"}], "mock_response": "!"}
        with suppress(WtermError):
            await Response("", lambda event: None).read(request, first_wait=60, later_wait=60, mask=str)
    getattr(load_litellm(), "module_level_aclient", None)  # made on first use, when it reads the CA certificates
