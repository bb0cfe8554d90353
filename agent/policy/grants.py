"""What the user has answered "always allow" to, in each project."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from agent.policy import records
from common.folders import data_dir
from common.project import project_key
from common.repository import main_work_tree


class Grant(Struct, frozen=True):
    kind: Literal["prefix", "command", "folder", "act"]
    subject: str

    def __str__(self) -> str:
        wording = {"prefix": "`{} …`", "command": "exactly `{}`", "folder": "reading {}", "act": "{}"}
        return wording[self.kind].format(self.subject)


def refusal_of(act: str) -> Grant:
    """What "never" remembers."""
    return Grant("act", f"never: {act}")


class _Grants(records.Record):
    root: str
    grants: list[Grant]


def _file(root: Path) -> Path:
    return data_dir() / "allowed" / f"{project_key(root)}.json"


def grants_in(root: Path) -> list[Grant]:
    """Those of the repository, for all its work trees. One of these may also have a file of its own."""
    found = (records.load(_file(place), _Grants) for place in dict.fromkeys((main_work_tree(root), root)))
    return list(dict.fromkeys(grant for record in found if record for grant in record.grants))


def set_grants(root: Path, grants: Iterable[Grant]) -> None:
    main = main_work_tree(root)
    records.save(_file(main), _Grants(ascii(str(main))[1:-1], list(dict.fromkeys(grants))))
    if main != root and records.load(_file(root), _Grants):
        _file(root).unlink()
