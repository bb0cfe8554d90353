"""Starts an ACP agent, ours or another. The window imports this, so the SDK is loaded late."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from importlib import import_module

from agent.protocol.client import Client
from agent.protocol.events import Event
from agent.protocol.link import AgentGone, AgentLink
from common.processes import tethered

_BUFFER_BYTES = 50 * 2**20


@asynccontextmanager
async def connect(
    argv: Sequence[str],
    client: Client,
    on_event: Callable[[Event], None],
    env: Mapping[str, str] | None = None,
    *,
    lends: bool = True,
) -> AsyncIterator[AgentLink]:
    """With `lends` false, the agent can ask the user, but gets no file or terminal of this machine from us."""
    pipe = asyncio.subprocess.PIPE
    async with AsyncExitStack() as stack:
        try:
            starting = tethered(argv, stdin=pipe, stdout=pipe, stderr=pipe, limit=_BUFFER_BYTES, env=env)
            process = await stack.enter_async_context(starting)
        except OSError as error:
            raise AgentGone(f"Cannot start {argv[0]}: {error.strerror}") from None
        await asyncio.to_thread(import_module, "agent.acp.client_connection")  # a second, while the agent starts
        from agent.acp.client_connection import AcpLink

        link = await stack.enter_async_context(aclosing(AcpLink(process, client, on_event, lends)))
        await link.initialize()
        yield link
