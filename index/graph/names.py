"""What a name means at a file's top level: its own definitions, its imports, its package, and what is global."""

import posixpath
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from index.graph.imports import EVERYTHING, Import
from index.graph.modules import Modules, Paths
from index.graph.snapshot import Definition, GraphSnapshot, SourceFile

_PACKAGED = frozenset({"java", "csharp", "php"})
_GLOBAL = frozenset({"ruby", "swift", "php"})
_UNNAMEABLE = frozenset({"impl", "test"})


@dataclass(frozen=True, slots=True)
class Module:
    """A file or a package as a namespace. One with no files lies outside the project, or is only a folder."""

    importer: SourceFile
    name: str
    paths: Paths = ()


@dataclass(frozen=True, slots=True)
class ScopedVariable:
    file: SourceFile
    scope: int
    origins: tuple[str, ...]


Referent = Definition | Module | ScopedVariable


def memoized(function: Callable[..., list[Referent]]) -> Callable[..., list[Referent]]:
    """Cache a look-up. One that comes back to itself, as imports and types can, finds nothing."""
    known: dict[tuple[object, ...], list[Referent]] = {}

    def look_up(*arguments: object) -> list[Referent]:
        if arguments not in known:
            known[arguments] = []
            known[arguments] = list(dict.fromkeys(function(*arguments)))
        return known[arguments]

    return look_up


def nameable(definitions: Iterable[Definition]) -> list[Referent]:
    return [found for found in definitions if found.symbol.kind not in _UNNAMEABLE]


def _outermost(definitions: Iterable[Definition]) -> list[Referent]:
    return nameable(found for found in definitions if found.symbol.parent < 0 and not found.symbol.owner)


class Names:
    """Every look-up returns an empty list for "unknown"."""

    def __init__(self, snapshot: GraphSnapshot, member: Callable[[Referent, str], list[Referent]]) -> None:
        self._snapshot, self._member, self.modules = snapshot, member, Modules(snapshot)
        self.top_level = memoized(self._top_level)
        self._imported = memoized(self._resolve_import)
        self._reach = cache(self._files_reached)

    def _top_level(self, file: SourceFile, name: str) -> list[Referent]:
        found = self._declared(file, name) or self._in_same_package(file, name) or self._from_wildcards(file, name)
        if file.family == "c" and found and all(_kind(one) == "declaration" for one in found):
            return found + self._linked(file, name, found)
        if not found and file.family in _GLOBAL:
            everywhere = [one for one in self._snapshot.defining(name) if one.file.family == file.family]
            return _outermost(one for one in everywhere if not one.file.facts.package)
        return found

    def _declared(self, file: SourceFile, name: str) -> list[Referent]:
        own = _outermost(file.named(name))
        if name in file.imports and all(_kind(one) == "variable" for one in own):
            entries = [
                entry
                for entry in file.imports[name]
                if entry.module or file.family != "javascript" or entry.name != name
            ]
            return [referent for entry in entries for referent in self._imported(file, entry)] or (
                [] if entries else own
            )
        if not own and file.family == "rust" and (paths := self.modules.rust_child(file.path, name)):
            return [Module(file, name, paths)]
        return own

    def _in_same_package(self, file: SourceFile, name: str) -> list[Referent]:
        if file.family == "go":
            folder = posixpath.dirname(file.path)
            return _outermost(
                one
                for one in self._snapshot.defining(name)
                if posixpath.dirname(one.file.path) == folder and one.file.facts.package == file.facts.package
            )
        if file.family not in _PACKAGED:
            return []
        package = file.facts.package
        while not (found := self._in_package(file, package, name)) and package and file.family == "csharp":
            package = package.rpartition(".")[0]
        return found

    def _in_package(self, file: SourceFile, package: str, name: str) -> list[Referent]:
        defining = self._snapshot.defining(name)
        return _outermost(
            one for one in defining if (one.file.family, one.file.facts.package) == (file.family, package)
        )

    def _from_wildcards(self, file: SourceFile, name: str) -> list[Referent]:
        files, others = self._reach(file)
        found: list[Referent] = []
        for reached in files:
            found += self._declared(reached, name)
            if found and file.family != "c":  # C may find a prototype in one header and a macro in another
                return found
        members = [referent for other in others for referent in self._member(other, name)]
        return found or [referent for referent in members if isinstance(referent, Definition)]

    def _files_reached(self, file: SourceFile) -> tuple[list[SourceFile], list[Referent]]:
        """The files whose every name this one sees, nearest first, and the other namespaces that it opens."""
        files, others, seen = [file], [], {file.path}
        for importer in files:
            for entry in importer.imports.get(EVERYTHING, ()):
                for referent in self._imported(importer, entry):
                    if isinstance(referent, Module) and referent.paths:
                        files += [self._snapshot.file(path) for path in referent.paths if path not in seen]
                        seen.update(referent.paths)
                    elif importer is file:
                        others.append(referent)
        return files[1:], others

    def _linked(self, file: SourceFile, name: str, prototypes: list[Referent]) -> list[Referent]:
        """The definitions behind a C prototype. Of several, the one beside its header."""
        found = [one for one in self._snapshot.defining(name) if one.file.family == "c" and not one.symbol.private]
        found = [one for one in found if one.symbol.kind == "function"]
        headers = {posixpath.splitext(one.file.path)[0] for one in prototypes if isinstance(one, Definition)}
        return _outermost([one for one in found if posixpath.splitext(one.file.path)[0] in headers] or found)

    def _resolve_import(self, file: SourceFile, entry: Import) -> list[Referent]:
        if file.family == "rust":
            return self.rust_path(file, [part for part in (*entry.module.split("."), entry.name) if part])
        if file.family == "elixir":
            return self.elixir_module(file, entry.module)
        if file.family in _PACKAGED and not entry.module.endswith(".php"):
            return self._follow([Module(file, "")], [part for part in (*entry.module.split("."), entry.name) if part])
        paths = self.modules.locate(file, entry.module)
        if paths is None:
            return []
        module = Module(file, entry.module, paths)
        if entry.name == "default":
            return self._default_export(module) or [module]
        if file.family == "javascript" and not entry.name and entry.local != EVERYTHING:
            return [module, *self._default_export(module)]  # `require` gives whatever `module.exports` was set to
        return self.in_module(module, entry.name) if entry.name else [module]

    def _default_export(self, module: Module) -> list[Referent]:
        return [one for path in module.paths for one in self._declared(self._snapshot.file(path), "default")]

    def _follow(self, referents: list[Referent], parts: list[str]) -> list[Referent]:
        for part in parts:
            referents = [member for referent in referents for member in self._member(referent, part)]
        return referents

    def rust_path(self, file: SourceFile, parts: list[str]) -> list[Referent]:
        head, *rest = parts or [""]
        if head in ("crate", "self", "super"):
            return self._follow([Module(file, "", (file.path,))], parts)
        start = _outermost(file.named(head))
        if not start and (paths := self.modules.rust_child(file.path, head)):
            start = [Module(file, head, paths)]
        start = start or [referent for entry in file.imports.get(head, ()) for referent in self._imported(file, entry)]
        if not start and (crate := self.modules.rust_crate(head)) is not None:
            start = [Module(file, head, crate)]
        return self._follow(start, rest)

    def elixir_module(self, file: SourceFile, name: str) -> list[Referent]:
        return [*self._snapshot.defining(name)] or [Module(file, name)]

    def in_module(self, module: Module, name: str) -> list[Referent]:
        importer, family = module.importer, module.importer.family
        child = (
            name if not module.name else module.name + name if module.name.endswith(".") else f"{module.name}.{name}"
        )
        if family in _PACKAGED and not module.paths:
            return self._in_package(importer, module.name, name) or [Module(importer, child)]
        if family == "rust" and name in ("crate", "self", "super") and module.paths:
            step = {"crate": self.modules.rust_root, "super": self.modules.rust_parent}.get(name)
            return [Module(importer, name, step(module.paths[0]) if step else module.paths)]
        files = [self._snapshot.file(path) for path in module.paths]
        if family == "go":
            found = _outermost(one for file in files for one in file.named(name))
        elif family == "lua":
            found = nameable(one for file in files for one in file.named(name) if one.symbol.parent < 0)
        else:
            found = [one for file in files for one in self._declared(file, name) or self._from_wildcards(file, name)]
        if not found and family == "python" and (paths := self.modules.locate(importer, child)):
            return [Module(importer, child, paths)]
        return found if module.paths else [Module(importer, child)]


def _kind(referent: Referent) -> str:
    return referent.symbol.kind if isinstance(referent, Definition) else ""
