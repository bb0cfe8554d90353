"""Completers for `/command`, `@file` and `@doc:NAME`."""

import heapq
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document

from agent.protocol.modes import MODES
from common.listing import Listing

MAX_FILES = 100_000
MAX_OFFERED = 50

_MODES = {str(mode): meaning for mode, meaning in MODES.items()}
_MENTION = re.compile(r'(?<!\S)@("[^"\n]*|[^\s"]*)\Z')
_COMMAND = re.compile(r"/(\S*)(?: +(\S*))?")


def project_files(root: Path) -> list[str]:
    """Its files, relative to it, the shallowest first. Blocks."""
    return list(islice(Listing(root).paths(), MAX_FILES))


def best_matches(typed: str, names: Sequence[str]) -> list[str]:
    """Names that hold the text, those whose last part does first; failing that, its letters in order."""
    wanted = typed.lower()
    found = [name for name in names if wanted in name.lower()]
    if not found:
        in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, wanted)))
        found = [name for name in names if in_order.match(name.lower())]

    def distance(name: str) -> tuple[bool, bool, int, str]:
        last = name.rpartition("/")[2].lower()
        return not last.startswith(wanted), wanted not in last, len(name), name

    return heapq.nsmallest(MAX_OFFERED, heapq.nsmallest(2000, found, key=len), key=distance)


def _mention(name: str, end: str = " ") -> str:
    if re.search(r"\s", name):
        return f'@"{name}" ' if end == " " else f'@"{name}{end}'
    return f"@{name}{end}"


class PromptCompleter(Completer):
    def __init__(self, commands: Callable[[], Mapping[str, str]]) -> None:
        """`commands` gives each one's description."""
        self.root = self.folder = Path()  # the project, and where the shell is in it
        self.files: Sequence[str] = ()
        self.documents: Sequence[str] = ()
        self.commands = commands

    def scan(self, root: Path, folder: Path, documents: Sequence[str]) -> None:
        """List afresh what can be mentioned. Blocks."""
        self.root, self.folder, self.files = root, folder if folder.is_relative_to(root) else root, project_files(root)
        self.documents = documents

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        before = document.text_before_cursor[-500:]
        if mention := _MENTION.search(before):
            return self._mentions(mention[1].removeprefix('"'), -len(mention[0]))
        if command := _COMMAND.fullmatch(document.text):
            name, argument = command.groups()
            if argument is None:
                return self._words(name, self.commands(), "/")
            return self._words(argument, _MODES if name == "mode" else {})
        return ()

    def _words(self, typed: str, described: Mapping[str, str], sigil: str = "") -> Iterator[Completion]:
        wanted = typed.lower()
        words = [word for word in described if wanted in word.lower()]
        for word in sorted(words, key=lambda word: (word != wanted, not word.lower().startswith(wanted))):
            yield Completion(f"{sigil}{word} ", -len(sigil + typed), sigil + word, described[word])

    def _mentions(self, typed: str, start: int) -> Iterator[Completion]:
        if typed.startswith(("/", "~/", "../", "./")):
            folder = typed[: typed.rfind("/") + 1]
            paths = PathCompleter(expanduser=True, get_paths=lambda: [str(self.folder)])
            for found in islice(paths.get_completions(Document(typed), CompleteEvent()), MAX_OFFERED):
                name = found.display_text
                yield Completion(_mention(folder + name.rstrip("/"), "/" if name.endswith("/") else " "), start, name)
            return
        for name in best_matches(typed, [*(f"doc:{name}" for name in self.documents), *self.files]):
            folder, _, last = name.rpartition("/")
            # The agent looks in the shell's folder first, where another file may have this name.
            meant = os.path.relpath(self.root / name, self.folder) if (self.folder / name).exists() else name
            yield Completion(_mention(meant), start, last, folder)
