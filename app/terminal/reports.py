"""What a shell's hooks tell us, by a way that output cannot take.

A hook writes a report to a private named pipe, then prints a mark. The report says what happened; the mark says only
where on the screen, and counts only while its report is waiting. So no output can make up a command or an
environment, and the environment never crosses the terminal or touches the disk.

    report:  <KEY  kind  serial  directory  value  NAME=VALUE...  history  >KEY      each field ends in NUL
    mark:    OSC 7770 ; KEY ; kind ; serial

KEY is the pipe's random name. `value` is the command for `start`, and the exit status for `end` and `prompt`.
`history` is what bash's `history 1` prints, since bash has no other way to name a command.
"""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MAX_BYTES = 8 << 20


class Report(NamedTuple):
    kind: str
    serial: str
    directory: str
    value: str
    environment: dict[str, str]
    history: str


class ReportPipe:
    def __init__(self, path: Path, fd: int) -> None:
        self.path, self.fd = path, fd
        self._key = path.name.encode()
        self._on_read: Callable[[bytes], None] | None = None
        self._unread = b""
        self._waiting: deque[Report] = deque(maxlen=10_000)
        self._loop = asyncio.get_running_loop()

    @classmethod
    def create(cls, path: Path) -> "ReportPipe":
        os.mkfifo(path, 0o600)
        return cls(path, os.open(path, os.O_RDWR | os.O_NONBLOCK))  # as a writer too, so that it never reads as ended

    def listen(self, on_read: Callable[[bytes], None]) -> None:
        """Until this is called, there are only the reports that `take` was given."""
        self._on_read = on_read
        self._loop.add_reader(self.fd, self._read)

    def claim(self, mark: bytes) -> Report | None:
        """The report that a mark stands for, once."""
        prefix = b"7770;" + self._key + b";"
        if self.fd < 0 or not mark.startswith(prefix):
            return None
        self._read()
        name = mark.removeprefix(prefix).decode()
        if not any(f"{report.kind};{report.serial}" == name for report in self._waiting):
            return None
        while True:  # ctrl+c makes the terminal drop pending output, marks included
            report = self._waiting.popleft()
            if f"{report.kind};{report.serial}" == name:
                return report

    def close(self) -> None:
        if self.fd >= 0:
            self._loop.remove_reader(self.fd)
            self.path.unlink(missing_ok=True)
            os.close(self.fd)
            self.fd = -1

    def _read(self) -> None:
        if not self._on_read:
            return
        data = b""
        with suppress(BlockingIOError):
            while len(data) < 2 * _MAX_BYTES:
                data += os.read(self.fd, 1 << 16)
        if data:
            self._on_read(data)
            self.take(data)

    def take(self, data: bytes) -> None:
        *whole, rest = (self._unread + data).split(b"\0>" + self._key + b"\0")
        self._unread = rest[-_MAX_BYTES:]
        for record in whole:
            fields = os.fsdecode(record.rpartition(b"<" + self._key + b"\0")[2]).split("\0")
            if len(fields) >= 5:
                kind, serial, directory, value, *variables, history = fields
                environment = dict(variable.partition("=")[::2] for variable in variables)
                self._waiting.append(Report(kind, serial, directory, value, environment, history))
