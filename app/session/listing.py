"""The user's sessions, as their holders describe them."""

import os
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any, NamedTuple

from app.session.address import Address, folders
from common.errors import WtermError

MAX_NAME_CHARACTERS = 40
_ANSWER_SECONDS = 3.0
_END_SECONDS = 15.0
_STALE_SECONDS = 5.0  # a socket refuses connections for a moment after it is made


class SessionSummary(NamedTuple):
    """What a window publishes. A field may be added, with a default."""

    name: str = ""
    attached: bool = False
    directory: str = ""
    panes: int = 0
    running: tuple[str, ...] = ()  # jobs, and the agent's work
    agent_at_work: bool = False
    created: float = 0.0
    last_used: float = 0.0  # when it last had a client or a job
    protocol: int = 0
    release: tuple[str, int] = ("", 0)


class SessionInfo(NamedTuple):
    address: Address
    holder_pid: int
    window_pid: int | None  # None after a crash, until something needs a window
    summary: SessionSummary


def describe(address: Address) -> SessionInfo | None:
    """None for a session that has ended, or is only just starting."""
    with suppress(OSError):
        if not (holder := address.connect("holder")):
            if address.is_of_this_host and time.time() - os.stat(address.path("holder")).st_ctime > _STALE_SECONDS:
                _remove_unless_window_lives(address)
            return None
        with closing(holder):
            holder.socket.settimeout(_ANSWER_SECONDS)
            holder.send({"do": "describe"})
            if published := (answer := holder.receive())["summary"]:
                summary = _summary(published | {"attached": published["attached"] and bool(answer["window"])})
                return SessionInfo(address, answer["holder"], answer["window"], summary)
    return None


def _summary(published: dict[str, Any]) -> SessionSummary:
    known = {name: published[name] for name in SessionSummary._fields if name in published}
    return SessionSummary(**{name: tuple(value) if isinstance(value, list) else value for name, value in known.items()})  # type: ignore[arg-type]


def _remove_unless_window_lives(address: Address) -> None:
    if window := address.connect("window"):  # it is about to start another holder
        window.close()
    else:
        address.remove()


def all_sessions() -> list[SessionInfo]:
    """Newest first."""
    addresses = []
    for folder in folders():
        with suppress(OSError):
            names = os.listdir(folder)
            addresses += [Address(folder, name.removesuffix(".holder")) for name in names if name.endswith(".holder")]
    return sorted(filter(None, map(describe, addresses)), key=lambda session: -session.summary.created)


def find(name: str, sessions: Iterable[SessionInfo]) -> SessionInfo | None:
    return next((one for one in sessions if one.summary.name.casefold() == name.strip().casefold()), None)


def named(name: str, sessions: list[SessionInfo]) -> SessionInfo:
    if session := find(name, sessions):
        return session
    others = f" There are: {', '.join(one.summary.name for one in sessions)}." if sessions else ""
    raise WtermError(f"There is no session named {name!r}.{others}")


def checked_name(name: str) -> str:
    name = name.strip()
    if not name or len(name) > MAX_NAME_CHARACTERS or not name.isprintable() or name.startswith("-"):
        raise WtermError(f"A session's name is 1 to {MAX_NAME_CHARACTERS} printable characters, and has no - first.")
    if name.casefold() == "all":
        raise WtermError("A session cannot be named `all`: `wterm sessions --end all` means every session.")
    return name


def end_sessions(sessions: Iterable[SessionInfo]) -> None:
    """Returns when they have ended. All are told first, since the caller may be running in one of them."""
    told = []
    for session in sessions:
        with suppress(OSError):
            if holder := session.address.connect("holder"):
                told.append((session, holder))
                holder.send({"do": "end"})
    for session, holder in told:
        with closing(holder), suppress(ConnectionError):
            holder.socket.settimeout(_END_SECONDS)
            try:
                holder.receive()
            except TimeoutError:
                raise WtermError(f"{session.summary.name} has not ended. Its holder is {session.holder_pid}.") from None
