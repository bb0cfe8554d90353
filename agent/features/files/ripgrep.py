"""Runs ripgrep. It reads no ignore file of its own: it is told what to pass over."""

import asyncio
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from common.errors import WtermError
from common.processes import tethered
from common.programs import find_ripgrep

MAX_SECONDS = 25
_ALWAYS = ("--no-config", "--hidden", "--no-ignore", "--no-ignore-messages", "--null", "--color=never")
_UNREADABLE = re.compile(r"^(?:rg: )?(/.*?): [^:\n]*\(os error (\d+)\)\n", re.MULTILINE)


class SearchOutcome(NamedTuple):
    is_late: bool = False
    unreadable: Sequence[str] = ()


async def ripgrep(
    options: Sequence[str], places: Sequence[Path], skipping: Iterable[str], take: Callable[[str], bool], prefix: str
) -> SearchOutcome:
    """Give each line to `take` until it returns False. All paths are full ones, and are reached through `prefix`.

    Skipping only saves time: a name that an ignore file cannot spell is searched all the same.
    """
    program = find_ripgrep()
    if not program:
        raise WtermError("ripgrep is missing. Install it, or reinstall wterm.")
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as rules:
        rules.writelines(
            re.sub(r"[\\*?\[\]{} ]", r"\\\g<0>", prefix + path) + "\n" for path in skipping if path.isprintable()
        )
        rules.flush()
        argv = [program, *_ALWAYS, f"--ignore-file={rules.name}", *options, "--", *(f"{prefix}{one}" for one in places)]
        async with tethered(argv, cwd="/", stdin=nothing, stdout=pipe, stderr=pipe) as process:
            assert process.stdout
            assert process.stderr
            complaints = asyncio.ensure_future(process.stderr.read())
            try:
                async with asyncio.timeout(MAX_SECONDS):
                    rest = b""
                    while chunk := await process.stdout.read(1 << 16):
                        *records, rest = (rest + chunk).split(b"\n")
                        if not all(
                            take(record.decode(errors="surrogateescape").removeprefix(prefix)) for record in records
                        ):
                            return SearchOutcome()
                    return _outcome(await process.wait(), os.fsdecode(await complaints), prefix)
            except TimeoutError:
                return SearchOutcome(is_late=True)
            finally:
                complaints.cancel()


def _outcome(status: int, complaints: str, prefix: str) -> SearchOutcome:
    failures = _UNREADABLE.findall(complaints)
    if status == 2 and complaints and not failures and "No files were searched" not in complaints:
        raise WtermError(complaints.removeprefix("rg: ").strip())
    return SearchOutcome(unreadable=[path.removeprefix(prefix) for path, _ in failures if os.path.lexists(path)])
