"""Starts an ACP agent, ours or another. The window imports this, so the SDK is loaded late."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from agent.protocol.client import Client
from agent.protocol.events import Event
from agent.protocol.link import AgentGone, AgentLink, DraftRequest
from agent.protocol.terminals import Launch
from common.processes import tethered

if TYPE_CHECKING:
    from agent.changes.program_draft import ProgramDraft

_BUFFER_BYTES = 50 * 2**20


@asynccontextmanager
async def connect(
    argv: Sequence[str],
    client: Client,
    on_event: Callable[[Event], None],
    env: Mapping[str, str] | None = None,
    *,
    lends: bool = True,
    draft: DraftRequest | None = None,
) -> AsyncIterator[AgentLink]:
    """With `lends` false, the agent can ask the user, but gets no file or terminal of this machine from us."""
    pipe = asyncio.subprocess.PIPE
    async with AsyncExitStack() as stack:
        drafted = await _enter_draft(stack, draft, os.environ if env is None else env) if draft else None
        if drafted and draft:
            launch = await drafted.placed(
                Launch(list(argv), str(draft.root), dict(os.environ if env is None else env), "")
            )
            argv, env = launch.argv, launch.env
        try:
            starting = tethered(argv, stdin=pipe, stdout=pipe, stderr=pipe, limit=_BUFFER_BYTES, env=env)
            process = await stack.enter_async_context(starting)
        except OSError as error:
            raise AgentGone(f"Cannot start {argv[0]}: {error.strerror}") from None
        await asyncio.to_thread(import_module, "agent.acp.client_connection")  # a second, while the agent starts
        from agent.acp.client_connection import AcpLink

        link = await stack.enter_async_context(aclosing(AcpLink(process, client, on_event, lends, drafted)))
        await link.initialize()
        yield link


async def _enter_draft(stack: AsyncExitStack, wanted: DraftRequest, env: Mapping[str, str]) -> "ProgramDraft | None":
    await asyncio.to_thread(import_module, "agent.changes.program_draft")
    from agent.changes.drafts.record import draft_folders
    from agent.changes.program_draft import program_draft
    from agent.policy.sandbox.availability import why_no_drafts
    from agent.policy.settings import PolicySettings

    if await asyncio.to_thread(why_no_drafts, wanted.root):
        return None
    existing = next((folder for folder in draft_folders(wanted.root) if folder.name == wanted.id), None)
    settings = PolicySettings(draft_megabytes=wanted.megabytes)
    return await stack.enter_async_context(program_draft(wanted.root, "", env, settings, existing))
