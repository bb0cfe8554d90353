"""The user's consent to computer use in one conversation, and the actions done under it."""

import asyncio
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from agent.features.computer.coordinates import ENDED_BY_USER
from agent.model.entries import Result
from agent.protocol.events import Event, Indicator
from agent.protocol.prompts import Image
from common.errors import WtermError
from common.processes import tethered

INSTALL_EXTRA = "install wterm with its `computer` extra, as in `pip install '.[computer]'` in its folder"
ACTION_SECONDS = 120


def missing_display() -> str | None:
    if sys.platform == "darwin":
        return "there is no display over ssh" if os.environ.get("SSH_CONNECTION") else None
    if os.environ.get("WAYLAND_DISPLAY"):
        return "only X11 displays can be used, not Wayland"
    return None if os.environ.get("DISPLAY") else "there is no display"


def has_libraries() -> bool:
    return all(importlib.util.find_spec(name) for name in ("mss", "pynput", "PIL"))


class Desktop:
    def __init__(self, emit: Callable[[Event], None]) -> None:
        self._emit = emit
        self.allowed = False
        self._process: asyncio.subprocess.Process | None = None

    def allow(self) -> None:
        self.allowed = True
        self._emit(Indicator("computer", "Computer use is on", "/computer-off"))

    async def aclose(self) -> None:
        """Withdraw the consent, and cut short an action that is under way."""
        if self.allowed:
            self.allowed = False
            self._emit(Indicator("computer", ""))
        await self._interrupt()

    async def act(self, request: Mapping[str, Any]) -> Result:
        argv = [sys.executable, "-I", "-m", "agent.features.computer.actions"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        async with tethered(argv, **pipes) as self._process:
            try:
                async with asyncio.timeout(ACTION_SECONDS):
                    output, errors = await self._process.communicate(
                        json.dumps(request).encode() if self.allowed else b""
                    )
            except TimeoutError:
                raise WtermError(f"The display did not answer in {ACTION_SECONDS} s.") from None
            finally:
                await self._interrupt()
        if self._process.returncode == ENDED_BY_USER:
            await self.aclose()
        if not self.allowed:
            raise WtermError("The user ended computer use.")
        if self._process.returncode:
            raise WtermError(errors.decode(errors="replace").strip().rpartition("\n")[2] or "The action failed.")
        heading, _, picture = output.partition(b"\n")
        about = json.loads(heading)
        several = f", of monitor {request['monitor']} of {about['monitors']}" if about["monitors"] > 1 else ""
        return Result(
            "Screenshot, {}x{}{}.".format(*about["size"], several), images=(Image(about["media_type"], picture),)
        )

    async def _interrupt(self) -> None:
        """Not by a kill, which could leave a key held down."""
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError, TimeoutError):
                self._process.terminate()
                await asyncio.wait_for(self._process.wait(), 1)
