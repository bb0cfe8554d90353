"""The models that the user chose last, which the picker offers first."""

from contextlib import suppress
from pathlib import Path

from common.folders import save_private, state_dir
from common.formats import NamedFormat

KEPT = 6

_FORMAT = NamedFormat()


def recent_models() -> list[str]:
    with suppress(OSError):
        return _file().read_text(encoding="utf-8", errors="replace").split()[:KEPT]
    return []


def note_models(*latest_first: str) -> None:
    names = list(dict.fromkeys(filter(None, (*latest_first, *recent_models()))))[:KEPT]
    with suppress(OSError):  # the choice itself has been saved
        save_private(_file(), "".join(f"{name}\n" for name in names).encode(errors="replace"))


def _file() -> Path:
    return _FORMAT.path(state_dir(), "recent-models-v{}.txt")
