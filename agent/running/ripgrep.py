"""Runs ripgrep over a project as git sees it: hidden files count, ignored ones and `.git` do not."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from agent.processes import tethered
from agent.running.environment import find_ripgrep
from index.common.errors import WtermError

MAX_SECONDS = 25
_ALWAYS = ("--no-config", "--hidden", "--no-require-git", "--no-messages", "--null", "--color=never")


async def ripgrep(options: Sequence[str], place: Path, ending: bytes, take: Callable[[str], bool]) -> bool:
    """Give each record to `take` until it returns False. Returns whether all of `place` was seen."""
    program = find_ripgrep()
    if not program:
        raise WtermError("ripgrep is missing. Install it, or reinstall wterm.")
    argv = [program, *_ALWAYS, *options, "--glob=!.git", "--", str(place)]
    pipe, folder = asyncio.subprocess.PIPE, place if place.is_dir() else place.parent
    async with tethered(argv, cwd=folder, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe) as process:
        assert process.stdout
        assert process.stderr
        complaints = asyncio.ensure_future(process.stderr.read())
        try:
            async with asyncio.timeout(MAX_SECONDS):
                rest = b""
                while chunk := await process.stdout.read(1 << 16):
                    *records, rest = (rest + chunk).split(ending)
                    if not all(take(record.decode(errors="surrogateescape")) for record in records):
                        return False
                # Unreadable files also give status 2, but in silence.
                if await process.wait() == 2 and (complaint := await complaints):
                    raise WtermError(complaint.decode(errors="replace").removeprefix("rg: ").strip())
        except TimeoutError:
            return False
        finally:
            complaints.cancel()
    return True
