"""The files in which people write rules for agents, and which of them are in force."""

import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from agent.changes.files import ProjectFiles
from agent.core.context import Context
from agent.core.prompt.markdown import read_guide
from agent.model.entries import Call
from agent.protocol.events import Notice
from common.errors import WtermError
from common.listing import DEPENDENCIES

CHECKED_FOLDERS = 1000

_NAMES = ("warp.md", "agents.md")
_FALLBACK = "claude.md"
_NAMED_PATH = re.compile(r'"(?:path|program)"\s*:\s*"([^"]+)"|\*\*\* (?:\w+ File|Move to): (.+?)(?:\\r)?\\n')


def rule_files(files: ProjectFiles, folder: Path) -> list[Path]:
    """One folder's, in the order in which they are read."""
    found: dict[str, Path] = {}
    for name in files.names_in(folder):
        if name.lower() in (*_NAMES, _FALLBACK):
            found.setdefault(name.lower(), folder / name)
    chosen = [found[name] for name in _NAMES if name in found] or list(found.values())
    return list({files.resolve(path): path for path in chosen}.values())


def top_rules(files: ProjectFiles) -> list[Path]:
    """The user's own, then the project root's."""
    own = [path for path in rule_files(files, Path.home() / ".agents") if path.name.lower() == "agents.md"]
    return own + rule_files(files, files.root)


def folders_down_to(root: Path, cwd: Path) -> list[Path]:
    return [folder for folder in reversed((cwd, *cwd.parents)) if root in folder.parents]


def nested_rules(files: ProjectFiles) -> list[Path]:
    """Those in the folders nearest to the root, for `wterm doctor`."""
    folders = islice(files.walk(files.root, skipping=DEPENDENCIES), CHECKED_FOLDERS)
    return [path for folder in sorted(one.prefix for one in folders) for path in rule_files(files, Path(folder))]


class RuleFiles:
    def __init__(self, context: Context, files: ProjectFiles) -> None:
        self._context = context
        self._files = files
        self._worked_in: set[Path] = set()
        self._is_ignored: dict[Path, bool] = {}
        self._warned: set[str] = set()

    def refresh(self) -> None:
        self._is_ignored.clear()

    def top(self) -> list[Path]:
        return top_rules(self._files)

    def note_work(self, calls: Iterable[Call]) -> None:
        """Rules apply from the moment that a call names a path under them."""
        for call in calls:
            for argument, patched in _NAMED_PATH.findall(call.arguments):
                path = Path(os.path.normpath(self._context.root / (argument or patched)))
                self._worked_in.update(folders_down_to(self._context.root, path))

    def in_force(self) -> list[Path]:
        return self.top() + self.nested()

    def nested(self) -> list[Path]:
        around_user = folders_down_to(self._context.root, self._context.cwd)
        found = {folder: rule_files(self._files, folder) for folder in sorted({*around_user, *self._worked_in})}
        return [
            path for folder, paths in found.items() for path in paths if folder in around_user or self._is_own(folder)
        ]

    def _is_own(self, folder: Path) -> bool:
        """A dependency's rules are not the user's."""
        if folder not in self._is_ignored:
            self._is_ignored[folder] = self._files.listing(self._files.root, DEPENDENCIES).ignores(folder)
        return not self._is_ignored[folder]

    def text_of(self, path: Path) -> str:
        try:
            text = read_guide(self._files, path).strip()
        except WtermError as error:
            if str(error) not in self._warned:
                self._warned.add(str(error))
                self._context.emit(Notice(f"Rules left out: {error}.", "warning"))
            return ""
        nested = self._context.root in path.parent.parents and path.parent != Path.home() / ".agents"
        scope = ", for work under its folder, where they win over those above" if nested else ""
        return text and f"The user's rules from {self._files.label(path)}{scope}:\n{text}"
