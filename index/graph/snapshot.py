"""The stored facts as one query sees them, each file read once and arranged for look-up."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import apsw

from index.graph import store
from index.graph.facts import Call, FileFacts, Symbol
from index.graph.imports import Import

_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c", "kotlin": "java"}


class File:
    def __init__(self, db: apsw.Connection, path: str) -> None:
        self._db, facts = db, store.load(db, path, "outline")
        self.path, self.facts, self.symbols, self.language = path, facts, facts.symbols, facts.language
        self.family = _FAMILIES.get(facts.language, facts.language)  # languages that call each other share one
        self._named: dict[str, list[int]] = defaultdict(list)
        self.imports: dict[str, list[Import]] = defaultdict(list)
        for index, symbol in enumerate(facts.symbols):
            self._named[symbol.name].append(index)
        for entry in facts.imports:
            self.imports[entry.local].append(entry)

    @cached_property
    def uses(self) -> FileFacts:
        return store.load(self._db, self.path, "uses")

    @cached_property
    def variables(self) -> dict[tuple[int, str], list[str]]:
        variables = defaultdict(list)
        for scope, name, origin in self.uses.variables:
            variables[scope, name.removeprefix("$")].append(origin)
        return variables

    @cached_property
    def calls(self) -> dict[str, list[tuple[Call, bool]]]:
        """By name, with whether it is only passed as a value. Extending a type counts as calling it."""
        calls = defaultdict(list)
        for group in (self.facts.bases, self.uses.calls, self.uses.passed):
            for call in group:
                calls[call.name].append((call, group is self.uses.passed))
        return calls

    def named(self, name: str) -> list["Definition"]:
        return [Definition(self, index) for index in self._named.get(name, ())]

    def around(self, scope: int) -> Iterator["Definition"]:
        """The symbol at an index, then each one that holds it."""
        while scope >= 0:
            yield Definition(self, scope)
            scope = self.symbols[scope].parent


@dataclass(frozen=True, slots=True)
class Definition:
    file: File
    index: int

    @property
    def symbol(self) -> Symbol:
        return self.file.symbols[self.index]

    @property
    def qualified(self) -> str:
        return self.file.facts.qualified(self.index)

    def with_nested(self) -> list["Definition"]:
        """Symbols are stored in the order of the text, so those inside this one follow it directly."""
        end = self.index + 1
        while end < len(self.file.symbols) and self.file.symbols[end].parent >= self.index:
            end += 1
        return [Definition(self.file, index) for index in range(self.index, end)]


class Snapshot:
    def __init__(self, db: apsw.Connection, root: Path) -> None:
        self.db, self.root = db, root
        self.file = cache(lambda path: File(db, path))
        self.defining = cache(self._defining)
        self.by_owner = cache(self._by_owner)
        self.paths_with = cache(lambda role, name: store.paths_with(db, role, name))

    def _defining(self, name: str) -> list[Definition]:
        return [found for path in self.paths_with(store.DEFINES, name) for found in self.file(path).named(name)]

    def _by_owner(self, name: str) -> dict[str, list[Definition]]:
        groups = defaultdict(list)
        for found in self.defining(name):
            groups[found.symbol.owner].append(found)
        return groups

    def using(self, name: str) -> Iterator[File]:
        return map(self.file, self.paths_with(store.USES, name))
