"""The stored facts as one query sees them, each file read once and arranged for look-up."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import apsw

from index.fragments.languages import family_of
from index.graph import store
from index.graph.facts import FileFacts, SymbolFact
from index.graph.imports import Import


class SourceFile:
    def __init__(self, db: apsw.Connection, path: str) -> None:
        self._db, facts = db, store.load(db, path, "outline")
        self.path, self.facts, self.symbols, self.language = path, facts, facts.symbols, facts.language
        self.family = family_of(facts.language)

    @cached_property
    def imports(self) -> dict[str, list[Import]]:
        """By the name that each binds."""
        imports = defaultdict(list)
        for entry in self.facts.imports:
            imports[entry.local].append(entry)
        return imports

    @cached_property
    def _named(self) -> dict[str, list[int]]:
        named = defaultdict(list)
        for index, symbol in enumerate(self.symbols):
            named[symbol.name].append(index)
        return named

    @cached_property
    def uses(self) -> FileFacts:
        return store.load(self._db, self.path, "uses")

    @cached_property
    def variables(self) -> dict[tuple[int, str], list[str]]:
        variables = defaultdict(list)
        for scope, name, origin in self.uses.variables:
            variables[scope, name.removeprefix("$")].append(origin)
        return variables

    def named(self, name: str) -> list["Definition"]:
        return [Definition(self, index) for index in self._named.get(name, ())]

    def around(self, scope: int) -> Iterator["Definition"]:
        """The symbol at an index, then each one that holds it."""
        while scope >= 0:
            yield Definition(self, scope)
            scope = self.symbols[scope].parent


@dataclass(frozen=True, slots=True)
class Definition:
    file: SourceFile
    index: int

    @property
    def symbol(self) -> SymbolFact:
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


class GraphSnapshot:
    def __init__(self, db: apsw.Connection, root: Path) -> None:
        self.db, self.root = db, root
        self.file = cache(lambda path: SourceFile(db, path))
        self.defining = cache(self._defining)
        self.paths_with = cache(lambda role, name: store.paths_with(db, role, name))

    def _defining(self, name: str) -> list[Definition]:
        return [found for path in self.paths_with(store.DEFINES, name) for found in self.file(path).named(name)]

    def members(self, owner: str, name: str) -> list[Definition]:
        files = map(self.file, self.paths_with(store.OWNS, f"{owner}.{name}"))
        return [found for file in files for found in file.named(name) if found.symbol.owner == owner]
