"""A shell whose PTY, hook pipe and recent output another process holds too, so that it outlives the window."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from app.terminal import output_log
from app.terminal.output_log import Kind
from app.terminal.pty import PtyChild
from app.terminal.reports import ReportPipe


class Holder(Protocol):
    @property
    def pid(self) -> int: ...

    def new_pipe_path(self) -> Path: ...

    def start(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        size: tuple[int, int],
        pipe: ReportPipe | None,
        log: int,
    ) -> "HeldShell":
        """Raises WtermError if it cannot."""

    def update(self, shell: "HeldShell") -> None:
        """Its log has other files now."""

    def release(self, shell: "HeldShell") -> None: ...


class HeldShell:
    def __init__(self, holder: Holder, number: int, child: PtyChild, pipe: ReportPipe | None, logs: list[int]) -> None:
        self.number, self.child, self.pipe, self.logs = number, child, pipe, logs
        self.logged = os.fstat(logs[-1]).st_size  # bytes, in the newest file
        self._holder = holder

    def log(self, kind: Kind, data: bytes) -> None:
        try:
            self.logged += output_log.append(self.logs[-1], kind, data)
        except (OSError, IndexError):  # no room, or closed: only a recovery would miss it
            self.logged = output_log.FILE_BYTES if self.logs else 0

    def start_log(self, keyframe: bytes, *, keep_oldest: bool) -> None:
        """Go on in a new file. One of the earlier files is kept."""
        self.logged = 0
        with suppress(OSError):
            self.logs.append(output_log.new_file())
            self.log(Kind.KEYFRAME, keyframe)
            if len(self.logs) > 2:
                os.close(self.logs.pop(int(keep_oldest)))
            self._holder.update(self)

    def close(self) -> None:
        self._holder.release(self)
        if self.pipe:
            self.pipe.close()
        while self.logs:
            os.close(self.logs.pop())
