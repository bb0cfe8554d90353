"""`wterm pane`, as tools for `wterm mcp` to offer."""

import asyncio
import json
import socket
from contextlib import closing, suppress
from typing import Any

from pydantic import Field

from agent.core.tools import Arguments
from agent.features.mcp_server import ExtraTool
from app.session.control import answer_of, open_request, own_pane, session_meant
from common.text import shortened

MAX_ANSWER_CHARACTERS = 50_000


class InSession(Arguments):
    session: str | None = Field(None, description="Its name. Needed only outside wterm, and if there are several")


class OfPane(InSession, coerce_numbers_to_str=True):
    id: str = Field(description="As list_panes gives it")


class ReadPane(OfPane):
    blocks: int = Field(3, ge=0, le=100, description="How many of the latest commands; 0 for just the screen")


class RunInPane(OfPane):
    command: str
    timeout: float = Field(120, gt=0, le=3600, description="Seconds, after which it is left running")


class SendToPane(OfPane):
    text: str = Field("", description="Sent as it is")
    keys: list[str] = Field([], description="Pressed after the text, such as enter, up or ctrl+c")


class SplitPane(InSession, coerce_numbers_to_str=True):
    id: str = Field("", description="The pane to split; by default the one that you run in, or the active one")
    down: bool = Field(False, description="Below it, not beside")
    directory: str = ""


async def _ask(action: str, arguments: InSession) -> Any:
    session = await asyncio.to_thread(session_meant, arguments.session)
    given = arguments.model_dump(exclude={"session"})
    if action == "split":
        given["id"] = given["id"] or own_pane(session)
    with closing(await asyncio.to_thread(open_request, session.address, action, **given)) as channel:
        try:
            return await asyncio.to_thread(answer_of, channel)
        finally:
            with suppress(OSError):  # after a cancellation, the thread is still waiting
                channel.socket.shutdown(socket.SHUT_RDWR)


async def _list(arguments: InSession) -> str:
    return json.dumps(await _ask("list", arguments), ensure_ascii=False)


async def _read(arguments: ReadPane) -> str:
    return shortened(await _ask("read", arguments), MAX_ANSWER_CHARACTERS)


async def _run(arguments: RunInPane) -> str:
    result = await _ask("run", arguments)
    status = "still running" if result["status"] is None else f"exit status {result['status']}"
    return f"{shortened(result['output'], MAX_ANSWER_CHARACTERS)}\n[{status}]".lstrip("\n")


async def _send(arguments: SendToPane) -> str:
    await _ask("send", arguments)
    return "Sent. read_pane shows what came of it."


async def _split(arguments: SplitPane) -> str:
    return f"The new pane's id is {await _ask('split', arguments)}."


READING_TOOLS = (
    ExtraTool("list_panes", "List the user's terminal panes, and what runs in each.", InSession, _list, reads=True),
    ExtraTool("read_pane", "See a pane's last commands and output, or its screen.", ReadPane, _read, reads=True),
)
DRIVING_TOOLS = (
    ExtraTool("run_in_pane", "Type a command at a pane's prompt, and get its output and exit status.", RunInPane, _run),
    ExtraTool("send_to_pane", "Send text or keys to the program in a pane.", SendToPane, _send),
    ExtraTool("split_pane", "Open a new pane with a shell. The user's keyboard stays where it is.", SplitPane, _split),
)
