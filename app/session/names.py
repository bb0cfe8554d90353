"""Gives each session a name that no other has."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from app.session.address import Address
from app.session.listing import MAX_NAME_CHARACTERS, all_sessions, checked_name
from common.errors import WtermError


@contextmanager
def names_in_use(address: Address) -> Iterator[set[str]]:
    """By other sessions, in lower case. No other takes one until the block ends."""
    folder = os.open(address.folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # a network folder may have no locks
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield {session.summary.name.casefold() for session in all_sessions() if session.address != address}
    finally:
        os.close(folder)


def free_name(wanted: str, folder: str, taken: set[str]) -> str:
    """What is wanted, or else the folder's name, with a number if need be."""
    try:
        name = checked_name(wanted or ("home" if Path(folder) == Path.home() else Path(folder).name)[:30])
    except WtermError:
        name = "session"
    names = (f"{name[: MAX_NAME_CHARACTERS - 4]}-{number}" if number > 1 else name for number in count(1))
    return next(one for one in names if one.casefold() not in taken)
