"""Call edges in both directions, and the radius of a change."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from index.graph.facts import Call
from index.graph.resolver import SUPER, Resolver, Targets
from index.graph.snapshot import Definition, File, Snapshot

MAX_ALIASES = 50
MAX_SECONDS = 20


class Edge(NamedTuple):
    file: File
    call: Call
    target: Definition
    certain: bool


@dataclass(eq=False)
class _Group:
    """Calls that all mean the same definitions. A common name has thousands of both, but few groups."""

    targets: Targets
    calls: list[tuple[File, Call]] = field(default_factory=list)


class Edges:
    """For one query. It gives each call once, however many of the query's symbols it may mean."""

    def __init__(self, snapshot: Snapshot, follows_values: bool) -> None:
        self._follows_values = follows_values
        self._snapshot, self._resolver = snapshot, Resolver(snapshot)
        self._groups = cache(self._group_calls)
        self._given: set[tuple[_Group, bool]] = set()
        self._deadline = time.monotonic() + MAX_SECONDS
        self.ran_out_of_time = False

    def _is_late(self) -> bool:
        self.ran_out_of_time = time.monotonic() > self._deadline
        return self.ran_out_of_time

    def into(self, target: Definition) -> Iterator[Edge]:
        """The calls of a symbol. A type is called where it is instantiated or extended."""
        if target.symbol.kind in ("test", "impl"):
            return
        direct = [target, *self._resolver.constructed(target)]
        for meant in (*direct, *sorted(self._resolver.overridden(target), key=_order)):
            is_default = any(entry.name == meant.symbol.name for entry in meant.file.imports.get("default", ()))
            for group in self._groups(meant.file.family, meant.symbol.name, is_default).get(meant, ()):
                certain = group.targets.certain and meant in direct
                if (group, certain) not in self._given:
                    self._given.add((group, certain))
                    calls = [
                        (file, call) for file, call in group.calls if meant in direct or call.receiver not in SUPER
                    ]
                    yield from (Edge(file, call, target, certain) for file, call in calls)

    def _group_calls(self, family: str, name: str, is_default: bool) -> dict[Definition, list[_Group]]:
        groups: dict[Targets, _Group] = {}
        for file, call, is_passed in self._calls_named(family, name, is_default):
            if self._is_late():
                break
            if self._follows_values or not is_passed:
                targets = self._resolver.targets(file, call, not is_passed)
                # Any variable may share a function's name, and a class in `isinstance` is not made there.
                if not is_passed or (targets.certain and all(map(_is_function, targets.definitions))):
                    groups.setdefault(targets, _Group(targets)).calls.append((file, call))
        by_target = defaultdict(list)
        for targets, group in groups.items():
            for target in targets.definitions:
                by_target[target].append(group)
        return by_target

    def _calls_named(self, family: str, first_name: str, is_default: bool) -> Iterator[tuple[File, Call, bool]]:
        """Calls under this name, or under any that an import or an export gives it."""
        names = [first_name]
        for name in names:
            for file in self._snapshot.using(name):
                if file.family == family:
                    yield from ((file, *use) for use in file.calls.get(name, ()))
                    aliases = {entry.local for entry in file.facts.imports if entry.name == name}
                    names += sorted(aliases - {*names, "default"})[: max(MAX_ALIASES - len(names), 0)]
        # JavaScript's default export takes whatever name its importer likes.
        for file in dict.fromkeys([*self._snapshot.using("default"), *self._snapshot.using("")] if is_default else ()):
            local_names = {entry.local for entry in file.facts.imports if entry.name in ("default", "")}
            for name in sorted(local_names.difference(names)) if file.family == family else ():
                yield from ((file, *use) for use in file.calls.get(name, ()))

    def out_of(self, source: Definition) -> Iterator[Edge | str]:
        """The calls within a symbol: an edge, or only a name where the project has no such definition."""
        file = source.file
        inside = {inner.index for inner in source.with_nested()}
        given = set()
        for call in file.uses.calls:
            if call.scope in inside and not self._is_late():
                found, certain = self._resolver.targets(file, call)
                if (found, certain) not in given:
                    given.add((found, certain))
                    bodies = [one for one in found if one.symbol.kind != "declaration"] or found
                    yield from (Edge(file, call, target, certain) for target in sorted(bodies, key=_order))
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


def _is_function(found: Definition) -> bool:
    return found.symbol.kind in ("function", "method", "declaration")


def _order(found: Definition) -> tuple[str, int]:
    return found.file.path, found.index
