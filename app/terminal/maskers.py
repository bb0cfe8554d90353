"""Keeps secrets out of what a window saves."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Protocol

from common.project import project_root

MAX_PROJECTS = 20

Mask = Callable[[str, str], str]  # takes a text, and the command that printed it or that it is


class TextMasker(Protocol):
    def refresh(self, *environments: Mapping[str, str]) -> None: ...

    def mask(self, text: str, command: str, /) -> str: ...


class Maskers:
    """One for each project that the window's shells have been in. It reads files, so use it in a thread."""

    def __init__(self, new_masker: Callable[[Path], TextMasker]) -> None:
        self._new_masker = new_masker
        self._by_root: dict[Path, TextMasker] = {}

    def mask_for(self, folder: str, environments: Iterable[Mapping[str, str]]) -> Mask:
        root = project_root(Path(folder))
        masker = self._by_root[root] = self._by_root.pop(root) if root in self._by_root else self._new_masker(root)
        if len(self._by_root) > MAX_PROJECTS:
            del self._by_root[next(iter(self._by_root))]
        masker.refresh(*environments)
        return masker.mask
