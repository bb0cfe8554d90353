"""Commands that start, resume, fork and export conversations."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agent.core.conversations import store
from agent.protocol.conversations import Summary
from agent.protocol.modes import MODES
from app.settings import load_settings
from app.ui.common.format import from_home
from app.ui.panel import images
from app.ui.panel.commands.base import command
from app.ui.panel.conversation_list import ConversationList, export
from common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel

_LEAVE = "Leave this conversation?"


async def open_conversation(panel: "AgentPanel", root: Path, conversation: str | None = None) -> None:
    session = panel.session
    if root != session.root:
        # Leave that was given for one project does not carry over to another.
        there = await asyncio.to_thread(load_settings, root)
        session.state = replace(session.state, mode=min(session.state.mode, there.approve, key=list(MODES).index))
    await session.open(root, conversation)


async def _leave_for(panel: "AgentPanel", root: Path, conversation: str | None = None) -> bool:
    if leaves := await panel.may_end(_LEAVE):
        await open_conversation(panel, root, conversation)
    return leaves


@command("new")
async def new(panel: "AgentPanel", prompt: str) -> None:
    """Start a new conversation"""
    left = await _leave_for(panel, panel.session.root)
    if prompt and left:
        panel.submit(prompt)
    elif prompt:
        panel.prompt.replace(f"/new {prompt}")


@command("resume")
async def resume(panel: "AgentPanel", wanted: str) -> None:
    """Search, resume, fork, export or delete conversations"""
    session = panel.session
    if wanted:
        chosen: Summary | None = await asyncio.to_thread(store.find, wanted)
    else:
        chosen = await ConversationList(panel, lambda: open_conversation(panel, session.root)).ask(panel.app)
    if chosen and chosen.id != session.state.conversation:
        await _leave_for(panel, Path(chosen.root), chosen.id)


@command("continue")
async def resume_newest(panel: "AgentPanel", _: str) -> None:
    """Resume this project's newest conversation"""
    found = await asyncio.to_thread(store.search, panel.session.root)
    if not found:
        panel.session.tell("This project has no conversation yet.")
    elif found[0].id == panel.session.state.conversation and panel.running:
        panel.session.tell("This is the newest conversation.")
    else:
        await _leave_for(panel, panel.session.root, found[0].id)


async def _stored(panel: "AgentPanel") -> str:
    conversation = panel.session.state.conversation
    if not any(one.id == conversation for one in await asyncio.to_thread(store.search, panel.session.root)):
        raise WtermError("Nothing has been said in this conversation yet.")
    return conversation


@command("fork")
async def fork(panel: "AgentPanel", _: str) -> None:
    """Go on in a copy of this conversation"""
    original = await _stored(panel)
    if await panel.may_end(_LEAVE):
        await open_conversation(panel, panel.session.root, await asyncio.to_thread(store.fork, original))
        panel.session.tell("This is now a copy. /resume has the original.")


@command("export")
async def export_this(panel: "AgentPanel", place: str) -> None:
    """Write this conversation as Markdown: /export [PATH]"""
    path = await asyncio.to_thread(export, await _stored(panel), images.named_path(place, panel.folder))
    panel.session.tell(f"Exported to {from_home(path)}")


@command("switch")
async def switch(panel: "AgentPanel", _: str) -> None:
    """Start a conversation in the active pane's project"""
    if panel.desk.root == panel.session.root:
        panel.session.tell("The active pane is in this conversation's project.")
    else:
        await _leave_for(panel, panel.desk.root)
