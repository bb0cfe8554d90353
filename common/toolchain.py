"""Finding the programs that work for the agent, such as language servers, and hearing why they failed."""

import asyncio
import math
import os
import re
import shutil
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from common.errors import WtermError
from common.programs import belongs_to_project

_OWN_FOLDER = Path(sys.executable).parent
_PROJECT_FOLDERS = (".venv/bin", "venv/bin", "node_modules/.bin")
_TAIL_BYTES = 2000
_LONGEST_WAIT_SECONDS = 300


def apart_from_project(env: Mapping[str, str], root: Path) -> dict[str, str]:
    """An environment in which a program that runs `python` or `node` gets none of the project's code."""
    entries = [entry for entry in env.get("PATH", "").split(os.pathsep) if Path(entry).is_absolute()]
    path = os.pathsep.join(entry for entry in entries if not belongs_to_project(Path(entry), root))
    return {name: value for name, value in env.items() if name not in ("PYTHONPATH", "NODE_OPTIONS")} | {"PATH": path}


def find_program(name: str, search_path: str, root: Path, trusted: bool) -> Path | None:
    """Look in a trusted project's own environments, on the PATH, and beside wterm. `clangd` also finds `clangd-19`."""
    if "/" in name:
        candidates = [root / Path(name).expanduser()]
    else:
        folders = [root / folder for folder in _PROJECT_FOLDERS] if trusted else []
        folders += [Path(entry) for entry in search_path.split(os.pathsep) if Path(entry).is_absolute()]
        candidates = [folder / name for folder in (*folders, _OWN_FOLDER)]
        if not any(map(shutil.which, candidates)):
            candidates = _with_versions(name, folders)
    return next(
        (path for path in candidates if shutil.which(path) and (trusted or not belongs_to_project(path, root))), None
    )


def _with_versions(name: str, folders: list[Path]) -> list[Path]:
    """As Debian names LLVM's programs; the newest first."""
    if not re.fullmatch(r"clangd|lldb-dap|lldb-vscode", name):
        return []
    found = [path for folder in folders for path in folder.glob(f"{name}-[0-9][0-9]")]
    return sorted(found, key=lambda path: path.name, reverse=True)


class ErrorTail:
    """Drains a program's stderr, however much it writes, and keeps the end."""

    def __init__(self, stream: asyncio.StreamReader) -> None:
        self._tail = b""
        self._reading = asyncio.create_task(self._read(stream))

    async def _read(self, stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(1 << 16):
            self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
            await asyncio.sleep(0.005)  # a flood is held back, rather than given a core

    async def last_words(self) -> str:
        """Its last lines after a colon, or nothing. Call it once the program has ended."""
        await asyncio.wait([self._reading], timeout=0.5)
        lines = [line.strip() for line in self._tail.decode(errors="replace").splitlines() if line.strip()]
        telling = [line for line in lines if re.search("error|fatal|panic", line, re.IGNORECASE)]
        return f": {' | '.join((telling or lines)[-3:])[:500]}" if lines else ""

    def close(self) -> None:
        self._reading.cancel()


class Backoff:
    """A program that fails is started again at once the first time, and then ever more slowly."""

    def __init__(self) -> None:
        self._failures, self._why = 0, ""
        self._started = self._retry_at = 0.0

    def seconds_left(self) -> float:
        return max(0.0, self._retry_at - time.monotonic())

    def starting(self) -> None:
        """Raises WtermError while it is too soon."""
        if seconds := self.seconds_left():
            raise WtermError(f"{self._why} (it can be started again in {math.ceil(seconds)} s)")
        self._started = time.monotonic()

    def failed(self, why: str) -> None:
        now = time.monotonic()
        self._failures = 1 if now - self._started > _LONGEST_WAIT_SECONDS else self._failures + 1
        self._why, self._retry_at = why, now + min(_LONGEST_WAIT_SECONDS, 4 ** (self._failures - 1) - 1)
