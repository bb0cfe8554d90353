"""One line of `wterm doctor`."""

from typing import NamedTuple


class Check(NamedTuple):
    ok: bool
    name: str
    detail: str
    remedy: str = ""
