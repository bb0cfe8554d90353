"""Call edges in both directions, and the radius of a change."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from index.graph.facts import Call
from index.graph.resolver import SUPER, Resolver
from index.graph.snapshot import Definition, File, Snapshot

MAX_ALIASES = 50


class Edge(NamedTuple):
    file: File
    call: Call
    target: Definition
    certain: bool


class Edges:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._resolver = snapshot, Resolver(snapshot)

    def into(self, target: Definition) -> Iterator[Edge]:
        """The calls of a symbol. A type is called where it is instantiated or extended."""
        if target.symbol.kind in ("test", "impl"):
            return
        wanted = {target, *self._resolver.constructed(target)}
        overridden = self._resolver.overridden(target)
        for file, call in self._calls_named({one.symbol.name for one in wanted}, target):
            found, certain = self._resolver.targets(file, call)
            if not wanted.isdisjoint(found):
                if certain or call.name in {one.symbol.name for one in wanted}:
                    yield Edge(file, call, target, certain)
            elif call.receiver not in SUPER and not overridden.isdisjoint(found):
                yield Edge(file, call, target, certain=False)

    def _calls_named(self, first_names: set[str], target: Definition) -> Iterator[tuple[File, Call]]:
        """Calls under these names, or under any that an import or an export gives them."""
        names = sorted(first_names)
        files: dict[File, None] = {}
        for name in names:
            for file in self._snapshot.using(name):
                if file.family == target.file.family:
                    files[file] = None
                    aliases = {entry.local for entry in file.facts.imports if entry.name == name}
                    names += sorted(aliases - {*names, "default"})[: max(MAX_ALIASES - len(names), 0)]
        local_names = self._default_importers(target) if target.file.family == "javascript" else {}
        for file in {**files, **local_names}:
            wanted = {*names, *local_names.get(file, ())}
            yield from ((file, call) for call in (*file.facts.bases, *file.facts.calls) if call.name in wanted)

    def _default_importers(self, target: Definition) -> dict[File, set[str]]:
        """JavaScript's default export takes whatever name its importer likes."""
        if all(entry.name != target.symbol.name for entry in target.file.imports.get("default", ())):
            return {}
        return {
            file: {entry.local for entry in file.facts.imports if entry.name in ("default", "")}
            for file in self._snapshot.using("default") + self._snapshot.using("")
            if file.family == "javascript"
        }

    def out_of(self, source: Definition) -> Iterator[Edge | str]:
        """The calls within a symbol: an edge, or only a name where the project has no such definition."""
        file = source.file
        inside = {inner.index for inner in source.with_nested()}
        for call in file.facts.calls:
            if call.scope in inside:
                found, certain = self._resolver.targets(file, call)
                bodies = [one for one in found if one.symbol.kind != "declaration"] or found
                yield from (Edge(file, call, target, certain) for target in bodies)
                if not found and (call.receiver or (call.scope, call.name) not in file.variables):
                    yield (
                        f"{call.receiver}.{call.name}" if call.receiver.replace(".", "_").isidentifier() else call.name
                    )

    def radius(self, subjects: list[Definition]) -> Iterator[tuple[int, Edge]]:
        """Each symbol that depends on the subjects, once, with its distance. All that are certain come first."""
        seen = {(subject.file, subject.index) for subject in subjects}
        certain = deque((1, edge) for subject in subjects for edge in self.into(subject))
        doubtful: deque[tuple[int, Edge]] = deque()
        while certain or doubtful:
            first_pass = bool(certain)
            distance, edge = (certain or doubtful).popleft()
            if first_pass and not edge.certain:
                doubtful.append((distance, edge))
            elif (edge.file, edge.call.scope) not in seen:
                seen.add((edge.file, edge.call.scope))
                yield distance, edge._replace(certain=first_pass)
                if edge.call.scope >= 0:
                    onward = self._onward(Definition(edge.file, edge.call.scope))
                    (certain if first_pass else doubtful).extend((distance + 1, further) for further in onward)

    def _onward(self, caller: Definition) -> Iterator[Edge]:
        """A nested function also matters to the one around it, which may only pass it on."""
        yield from self.into(caller)
        symbol = caller.symbol
        if symbol.parent >= 0 and caller.file.symbols[symbol.parent].kind in ("function", "method", "test"):
            yield Edge(caller.file, Call(symbol.name, "", symbol.line, symbol.parent), caller, certain=True)
