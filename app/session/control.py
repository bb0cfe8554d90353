"""Asks a session's window to do something, from another process."""

import os
import time
from contextlib import closing
from typing import Any

from app.session.address import Address
from app.session.channel import Channel
from app.session.listing import SessionInfo, all_sessions, describe, named
from app.session.processes import WINDOW_VERSION, start_window
from app.terminal.variables import PANE_VARIABLE, SESSION_VARIABLE
from common.errors import WtermError

_STARTS = 5


def session_meant(name: str | None) -> SessionInfo:
    """The one that is named, else the one that this process runs in, else the only one."""
    sessions = all_sessions()
    if name is not None:
        return named(name, sessions)
    around = [one for one in sessions if one.address.id == os.environ.get(SESSION_VARIABLE)]
    if len(found := around or _above_this_process(sessions) or sessions) == 1:
        return found[0]
    if not sessions and os.environ.get("WTERM_SANDBOX"):
        raise WtermError("The sandbox cannot reach the user's panes.")
    if not sessions:
        raise WtermError("No session is running. `wterm` starts one.")
    raise WtermError(f"Name one of these sessions with --session: {', '.join(one.summary.name for one in sessions)}.")


def _above_this_process(sessions: list[SessionInfo]) -> list[SessionInfo]:
    """For a caller that was started with few variables, as MCP servers are."""
    if len(sessions) < 2:
        return []
    import psutil

    above = {process.pid for process in psutil.Process().parents()}
    return [one for one in sessions if one.holder_pid in above]


def own_pane(session: SessionInfo) -> str:
    """The id of the pane that this process runs in, if that is in this session."""
    return os.environ.get(PANE_VARIABLE, "") if session.address.id == os.environ.get(SESSION_VARIABLE) else ""


def open_request(address: Address, action: str, **arguments: object) -> Channel:
    """Sends it, to a new window if the last one crashed. Closing the channel withdraws it."""
    for _ in range(_STARTS):
        channel = address.connect("window") or start_window(address)[0]
        try:
            channel.send({"do": action, "version": WINDOW_VERSION, "arguments": arguments})
            channel.socket.settimeout(None)
            channel.receive()  # it has the request, so from here on a second try might repeat it
        except ConnectionError:
            channel.close()
            if not describe(address):
                break
            time.sleep(0.1)
        else:
            return channel
    raise WtermError("The session's window could not be reached.")


def answer_of(channel: Channel) -> Any:
    try:
        answer = channel.receive()
    except ConnectionError:
        raise WtermError("The session's window ended before it answered.") from None
    if "error" in answer:
        raise WtermError(answer["error"])
    return answer["value"]


def request(address: Address, action: str, **arguments: object) -> Any:
    with closing(open_request(address, action, **arguments)) as channel:
        return answer_of(channel)
