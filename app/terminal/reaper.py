"""Ends the agent's commands, with all that they started, when asked to or when wterm dies, even by kill -9."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil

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
    """Tells a process of its own which sessions to end once its input closes."""

    def __init__(self) -> None:
        self._started: dict[int, float] = {}
        self._process: subprocess.Popen[bytes] | None = None

    def watch(self, session: int) -> None:
        self._started[session] = time.time()
        self._tell(session, self._started[session])

    def end(self, session: int) -> None:
        if started := self._started.pop(session, None):
            _end_session(session, started)
            self._tell(session, 0)

    def close(self) -> None:
        for session in list(self._started):
            self.end(session)
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _tell(self, session: int, started: float) -> None:
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-I", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            cwd="/",
            start_new_session=True,
        )
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{session} {started}\n".encode())


if __name__ == "__main__":
    for number, born in dict(line.split() for line in sys.stdin).items():
        if float(born):
            _end_session(int(number), float(born))
