"""Diagnostics: which are new, which the model has already been told, and how it reads them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.changes.files import ProjectFiles
from common.text import at_most

_POSITION = re.compile(r"\b(?:line|column) \d+|(?<=\w):\d+(?::\d+)?\b")


@dataclass(frozen=True, order=True)
class Diagnostic:
    path: Path
    line: int  # from 1
    column: int  # from 1, in characters
    severity: str  # "error" or "warning"
    code: str
    message: str
    source_line: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        """What it is within its file, on whatever line. Some messages name a position too."""
        return self.severity, self.code, _POSITION.sub("", self.message)

    @property
    def text(self) -> str:
        return f"{self.message} [{self.code}]" if self.code else self.message


DiagnosticsByFile = Mapping[Path, Sequence[Diagnostic]]  # a file that is missing has had no answer


def added(before: Iterable[Diagnostic], after: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The diagnostics of one file that it did not have before. A second copy of an old one is new."""
    on_same_line = Counter((old.key, old.source_line) for old in before)
    # The line's text only decides which of several copies is the new one.
    rest = [found for found in sorted(after) if not _take(on_same_line, (found.key, found.source_line))]
    anywhere = Counter(key for key, _ in on_same_line.elements())
    return [found for found in rest if not _take(anywhere, found.key)]


def _take(stock: Counter[Any], key: object) -> bool:
    if stock[key] <= 0:
        return False
    stock[key] -= 1
    return True


class KnownDiagnostics:
    """For each file, the diagnostics that are not new, and the text that they were found in."""

    def __init__(self) -> None:
        self._known: dict[Path, list[Diagnostic]] = {}
        self._texts: dict[Path, str] = {}

    def has_seen(self, texts: Mapping[Path, str]) -> bool:
        return all(self._texts.get(path) == text for path, text in texts.items())

    def start_from(self, report: DiagnosticsByFile, texts: Mapping[Path, str]) -> None:
        """Take the state before a write. What a file had when first met is old; what has been fixed is forgotten."""
        for path, text in texts.items():
            if path in report:
                unreported = set(added(self._known.get(path, report[path]), report[path]))
                self._known[path] = [found for found in report[path] if found not in unreported]
                self._texts[path] = text

    def take_new(self, report: DiagnosticsByFile, texts: Mapping[Path, str]) -> list[Diagnostic]:
        """Take a later state, and return what it adds. What a file without an answer has will be new later."""
        fresh = []
        for path, text in texts.items():
            known = self._known.setdefault(path, [])
            if path in report:
                fresh += added(known, report[path])
                self._known[path], self._texts[path] = list(report[path]), text
        return fresh

    def move(self, origin: Path, path: Path) -> None:
        self._known[path] = self._known.pop(origin, [])
        self._texts.pop(origin, None)


def worst_first(found: Iterable[Diagnostic]) -> list[Diagnostic]:
    return sorted(found, key=lambda one: (one.severity != "error", one))


def list_diagnostics(files: ProjectFiles, found: Iterable[Diagnostic], limit: int) -> str:
    lines = [
        f"{files.label(one.path)}:{one.line}:{one.column}: {one.severity}: {one.text}" for one in worst_first(found)
    ]
    return at_most(lines, limit)


def list_paths(files: ProjectFiles, paths: Collection[Path]) -> str:
    return at_most([files.label(path) for path in sorted(paths)], 5).replace("\n", ", ")


def no_answer(files: ProjectFiles, server: str, paths: Collection[Path]) -> str:
    return f"No answer yet from {server} on {list_paths(files, paths)}: there may be errors."
