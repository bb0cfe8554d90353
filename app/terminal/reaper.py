"""Ends the agent's commands, with all that they started, when asked to or when wterm dies, even by kill -9."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil

from common.watchdog import Watchdog

_CLOCK_SLACK = 5  # seconds; a process's time of birth is derived from the time of boot


def session_members(session: int) -> list[int]:
    members = []
    for pid in psutil.pids():
        with suppress(OSError):
            if os.getsid(pid) == session:
                members.append(pid)
    return members


def _end_session(session: int, started: float) -> None:
    with suppress(psutil.Error):
        if psutil.Process(session).create_time() > started + _CLOCK_SLACK:
            return  # the number now belongs to someone else
    ended: set[int] = set()
    # Going round again catches what was forked meanwhile.
    while members := set(session_members(session)) - ended:
        with suppress(psutil.Error):
            members |= {child.pid for child in psutil.Process(session).children(recursive=True)}
        for pid in sorted(members, key=lambda pid: pid != session):
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        ended |= members


class Reaper:
    def __init__(self) -> None:
        self._watched: dict[int, tuple[float, Watchdog]] = {}

    def watch(self, session: int) -> None:
        started = time.time()
        self._watched[session] = started, Watchdog('exec "$@"', sys.executable, "-I", "-m", __name__, session, started)

    def end(self, session: int) -> None:
        if session in self._watched:
            started, watchdog = self._watched.pop(session)
            _end_session(session, started)
            watchdog.cancel()

    def forget(self, session: int) -> None:
        """One that has no members left. Keys must not wait for its watchdog to die."""
        if watched := self._watched.pop(session, None):
            threading.Thread(target=watched[1].cancel).start()

    def close(self) -> None:
        for session in list(self._watched):
            self.end(session)


if __name__ == "__main__":
    _end_session(int(sys.argv[1]), float(sys.argv[2]))
