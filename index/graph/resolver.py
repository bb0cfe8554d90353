"""Which definitions a call means: by scope, import and the receiver's type, and failing those, by name alone."""

import re
from functools import cache
from typing import NamedTuple

from index.graph.facts import TYPE_KINDS, CallSite
from index.graph.names import Module, Names, Referent, ScopedVariable, memoized, nameable
from index.graph.snapshot import Definition, GraphSnapshot, SourceFile

CONSTRUCTORS = frozenset({"__init__", "constructor", "initialize", "__construct", "init"})
SUPER = frozenset({"super", "super()", "base", "parent"})

_SELF = frozenset({"self", "this", "cls", "Self", "static", "__MODULE__"})
_IMPLICIT_SELF = frozenset({"java", "csharp", "c", "ruby", "dart", "swift", "elixir"})
_CONTAINERS = TYPE_KINDS | {"module"}
_JOINS = re.compile(r"[?!&]?\.|\??->|::|\\")
_WRAPPERS = re.compile(
    r"\b(?:[\w:.]*[:.])?(?:Box|Arc|Rc|Optional|Final|ClassVar|Promise|Future|unique_ptr|shared_ptr)[<\[]"
    r"|'\w+ |\b(?:mut|const|dyn|impl|struct|class|final|None|null|undefined)\b"
)
_TYPE_NAME = re.compile(r"\\?\w+(?:(?:\.|::|\\)\w+)*")
_ANY_TYPE = frozenset({"var", "auto", "any", "Any", "object", "Object", "dynamic", "mixed", "unknown", "interface"})


class Targets(NamedTuple):
    definitions: frozenset[Definition]
    certain: bool


def _definitions(referents: list[Referent]) -> list[Definition]:
    return [referent for referent in referents if isinstance(referent, Definition)]


def _hides(file: SourceFile, name: str, origins: list[str], is_called: bool) -> bool:
    """Whether a local variable is what a name means. In `let x = x()?` it is not, nor ever for a call in Java."""
    if "require()" in origins:
        return False
    if is_called and file.family in ("rust", "go"):
        return any(origin and not origin.endswith("()") for origin in origins)
    return not is_called or not (f"{name}()" in origins or file.family in ("java", "php"))


class Resolver:
    def __init__(self, snapshot: GraphSnapshot) -> None:
        self._snapshot = snapshot
        self.member = memoized(self._member)
        self._names = Names(snapshot, self.member)
        self._look_up = memoized(self._find_in_scopes)
        self._evaluate = memoized(self._evaluate_path)
        self._types = memoized(self._types_of)
        self._bases = memoized(self._bases_of)
        self._namesakes = cache(self._find_namesakes)
        self._blocks = memoized(self._blocks_of)

    def targets(self, file: SourceFile, call: CallSite, is_called: bool = True) -> Targets:
        try:
            referents = self._referents(file, call, is_called)
        except RecursionError:  # a chain of imports or supertypes hundreds long
            referents = []
        if not referents:
            return self._by_name(file, call)
        found = _definitions(referents)
        bodies = {one.file for one in found if one.symbol.kind not in ("declaration", "module")}
        # Several files that all fit, such as one for each platform, leave the choice to the build.
        return Targets(frozenset(found), len(bodies) <= 1 or len({one.symbol.owner for one in found} - {""}) == 1)

    def _referents(self, file: SourceFile, call: CallSite, is_called: bool = True) -> list[Referent]:
        if not call.receiver:
            return self._look_up(file, call.scope, call.name, is_called)
        receivers = self._evaluate(file, call.scope, call.receiver)
        return [member for receiver in receivers for member in self.member(receiver, call.name)]

    def _by_name(self, file: SourceFile, call: CallSite) -> Targets:
        if call.receiver in SUPER and call.name in CONSTRUCTORS:  # of a base from outside: nearly every class has one
            return Targets(frozenset(), certain=False)
        head = _JOINS.split(call.receiver)[0]
        may_be_a_module = head.isidentifier() and head not in _SELF | SUPER and file.language != "c"
        return self._namesakes(file.family, call.name, bool(call.receiver), may_be_a_module)

    def _find_namesakes(self, family: str, name: str, has_receiver: bool, may_be_a_module: bool) -> Targets:
        found = [
            one
            for one in _definitions(nameable(self._snapshot.defining(name)))
            if one.file.family == family and not one.symbol.private and not self._is_local(one)
        ]
        plain = [one for one in found if one.symbol.kind != "method"]
        if has_receiver:
            found = [one for one in found if one.symbol.owner] or (plain if may_be_a_module else [])
        elif family not in _IMPLICIT_SELF:
            found = plain
        return Targets(frozenset(found), certain=False)

    def _is_local(self, found: Definition) -> bool:
        parent = found.symbol.parent
        return parent >= 0 and not found.symbol.owner and found.file.symbols[parent].kind in ("method", "test")

    def _find_in_scopes(self, file: SourceFile, scope: int, name: str, is_called: bool) -> list[Referent]:
        implicit = file.family in _IMPLICIT_SELF
        for around in file.around(scope):
            is_type = around.symbol.kind in TYPE_KINDS
            if not is_type:
                nested = nameable(
                    one for one in file.named(name) if one.symbol.parent == around.index and one.symbol.kind != "method"
                )
                if nested and file.family != "c":
                    return nested
                origins = file.variables.get((around.index, name))
                if origins and _hides(file, name, origins, is_called):
                    return [ScopedVariable(file, around.index, tuple(origins))]
            if implicit and name != around.symbol.owner and not (is_type and name == around.symbol.name):
                members = [member for holder in self._holders(around) for member in self.member(holder, name)]
                members = [member for member in members if not is_called or isinstance(member, Definition)]
                if members and not all(one.symbol.owner == name for one in _definitions(members) or [around]):
                    return members
        found = self._names.top_level(file, name)
        if not found and not is_called and (origins := file.variables.get((-1, name))):
            return [ScopedVariable(file, -1, tuple(origins))]
        return found

    def _holders(self, found: Definition) -> list[Referent]:
        """The type or module that a symbol is, or was defined for from outside its body."""
        symbol = found.symbol
        if symbol.kind == "impl":
            return self._type_named(found.file, symbol.parent, symbol.name) or [found]
        return [found] if symbol.kind in _CONTAINERS else self._owners(found)

    def _owners(self, found: Definition) -> list[Referent]:
        symbol = found.symbol
        if symbol.owner and found.file.family == "lua":
            return [Module(found.file, symbol.owner, (found.file.path,))]
        if not symbol.owner:
            return []
        if symbol.parent >= 0 and found.file.symbols[symbol.parent].name == symbol.owner:
            parent = Definition(found.file, symbol.parent)
            return self._holders(parent) if parent.symbol.kind == "impl" else [parent]
        return self._type_named(found.file, symbol.parent, symbol.owner)

    def _type_named(self, file: SourceFile, scope: int, name: str) -> list[Referent]:
        found = _definitions(self._look_up(file, scope, name, False))
        if not found and file.family == "c":  # through `using namespace`, or an include path that is unknown
            found = [one for one in self._snapshot.defining(name) if one.file.family == "c"]
        return [one for one in found if one.symbol.kind in _CONTAINERS or one.symbol.kind == "variable"]

    def _self(self, file: SourceFile, scope: int) -> list[Referent]:
        return next((holders for around in file.around(scope) if (holders := self._holders(around))), [])

    def _evaluate_path(self, file: SourceFile, scope: int, path: str) -> list[Referent]:
        """What a receiver such as `self.store` or `Client()` stands for."""
        path = re.sub(r"\([^()]*\)", "()", "".join(path.split()))
        path = path if file.family == "ruby" else path.lstrip("@\\")
        if file.family == "elixir" and path not in _SELF:
            head, dot, rest = path.partition(".")
            expanded = file.imports[head][0].module if head in file.imports else head
            return self._names.elixir_module(file, expanded + dot + rest) if head[:1].isupper() else []
        head, *rest_of_path = _JOINS.split(path)
        referents = self._head(file, scope, head)
        for part in rest_of_path:
            name = part.removesuffix("()")
            if name == "new" and file.family == "ruby":
                continue
            referents = [member for referent in referents for member in self.member(referent, name)]
            referents = self._results(referents) if name != part else referents
        return referents

    def _head(self, file: SourceFile, scope: int, head: str) -> list[Referent]:
        name = head.removesuffix("()").removeprefix("$") if file.family != "javascript" else head.removesuffix("()")
        if file.family == "rust" and head in ("crate", "super"):
            inline = head == "super" and any(around.symbol.kind == "module" for around in file.around(scope))
            return self._names.rust_path(file, ["self" if inline else head])
        if head in SUPER and not any((around.index, head) in file.variables for around in file.around(scope)):
            if bases := [base for holder in self._self(file, scope) for base in self._bases(holder)]:
                return bases
        elif name in _SELF and (holders := self._self(file, scope)):
            return holders
        elif head.startswith("@"):
            return [field for holder in self._self(file, scope) for field in self.member(holder, head)]
        found = self._look_up(file, scope, name, name != head and head.endswith("()"))
        return self._results(found) if head.endswith("()") else found or self._unimported(file, head)

    def _unimported(self, file: SourceFile, name: str) -> list[Referent]:
        """A namespace that may be named with no import."""
        if file.family == "rust" and name.islower():
            return [one for one in self._names.rust_path(file, [name]) if not isinstance(one, Module) or one.paths]
        if file.family == "lua" and any(symbol.owner == name for symbol in file.symbols):
            return [Module(file, name, (file.path,))]
        if file.family == "c":
            spaces = [one for one in self._snapshot.defining(name) if one.symbol.kind == "module"]
            return [Module(file, name)] if name == "std" else [*spaces[:1]]
        if file.family in ("java", "csharp", "php") and name[:1].isupper() and not self._snapshot.defining(name):
            return [Module(file, f"{file.facts.package}.{name}"), Module(file, name)]
        return []

    def _results(self, callees: list[Referent]) -> list[Referent]:
        """What calling these gives: an instance of a type, or what a function says that it returns."""
        results: list[Referent] = []
        for callee in _definitions(callees):
            if callee.symbol.kind in TYPE_KINDS:
                results.append(callee)
            elif callee.symbol.returns:
                results += self._types(ScopedVariable(callee.file, callee.index, (callee.symbol.returns,)))
        return results

    def _types_of(self, variable: ScopedVariable) -> list[Referent]:
        file, scope = variable.file, variable.scope
        types: list[Referent] = []
        for origin in variable.origins:
            if origin.startswith("=") or origin.endswith("()"):
                types += self._evaluate(file, scope, re.sub(r"(::)?<.*>", "", origin.removeprefix("=")))
            elif (name := _TYPE_NAME.search(_WRAPPERS.sub(" ", origin))) and name[0] not in _ANY_TYPE:
                found = self._evaluate(file, scope, name[0])
                # A short name is probably a type parameter, and these two languages extend types from outside.
                foreign = len(name[0]) > 2 and name[0].isidentifier() and file.language not in ("csharp", "kotlin")
                types += found or ([Module(file, name[0])] if foreign and not self._snapshot.defining(name[0]) else [])
        return types

    def _member(self, holder: Referent, name: str) -> list[Referent]:
        if isinstance(holder, Module):
            return self._names.in_module(holder, name)
        if isinstance(holder, ScopedVariable):
            return [member for kind in self._types(holder) for member in self.member(kind, name)]
        file, symbol = holder.file, holder.symbol
        if symbol.kind == "variable" and (origins := file.variables.get((holder.index, symbol.name))):
            return self.member(ScopedVariable(file, symbol.parent, tuple(origins)), name)
        own = self._snapshot.members(symbol.name, name)
        found = nameable(one for one in own if self._belongs(one, holder)) or self._fields(holder, name)
        return found or next((found for base in self._bases(holder) if (found := self.member(base, name))), [])

    def _belongs(self, member: Definition, holder: Definition) -> bool:
        if member.file is holder.file and member.symbol.parent == holder.index:
            return True
        if member.file.family != holder.file.family:
            return False
        holders = _definitions(self._owners(member))
        if holder in holders:
            return True
        # Namespaces, Ruby's classes and C#'s partial ones may be opened again in any file.
        family = holder.file.family
        reopens = family in ("ruby", "csharp") or (family == "c" and holder.symbol.kind == "module")
        same = [
            (one.file.facts.package, one.qualified) == (holder.file.facts.package, holder.qualified) for one in holders
        ]
        return reopens and any(same)

    def _fields(self, holder: Definition, name: str) -> list[Referent]:
        file = holder.file
        if origins := file.variables.get((holder.index, name)):
            return [ScopedVariable(file, holder.index, tuple(origins))]
        fields: list[Referent] = []
        for method in (one for one in holder.with_nested() if one.symbol.parent == holder.index):
            is_bare = name.startswith("@") or method.symbol.name in ("constructor", "__construct")
            for variable in (f"self.{name}", f"this.{name}", f"this->{name}", *([name] if is_bare else [])):
                if origins := file.variables.get((method.index, variable)):
                    fields.append(ScopedVariable(file, method.index, tuple(origins)))
        return fields

    def _blocks_of(self, holder: Definition) -> list[Referent]:
        """A type's own body, and the `impl` or extension blocks that add to it."""
        blocks = [one for one in self._snapshot.defining(holder.symbol.name) if one.symbol.kind == "impl"]
        return [holder, *(block for block in blocks if holder in self._holders(block))]

    def _bases_of(self, holder: Referent) -> list[Referent]:
        if not isinstance(holder, Definition):
            return []
        return [
            found
            for block in _definitions(self._blocks(holder))
            for base in block.file.facts.bases
            if base.scope == block.index
            for found in self._referents(block.file, CallSite(base.name, base.receiver, base.line, block.symbol.parent))
            if found != holder and not isinstance(found, Module)
        ]

    def overridden(self, method: Definition) -> set[Definition]:
        """The methods of supertypes whose callers may end up in this one."""
        name = method.symbol.name
        if method.symbol.kind != "method" or name in CONSTRUCTORS:
            return set()
        if method.file.family == "go":  # any interface that asks for the name may be satisfied
            members = [one for one in self._snapshot.defining(name) if one.symbol.parent >= 0]
            return {one for one in members if one.file.symbols[one.symbol.parent].kind == "interface"}
        ancestors = list(self._holders(method))
        for ancestor in ancestors:
            ancestors += [base for base in self._bases(ancestor) if base not in ancestors]
        return {one for ancestor in ancestors for one in _definitions(self.member(ancestor, name))} - {method}

    def constructed(self, method: Definition) -> list[Definition]:
        """The types whose instantiation runs this method."""
        symbol = method.symbol
        is_constructor = symbol.owner and (symbol.name in CONSTRUCTORS or symbol.name == symbol.owner)
        return _definitions(self._holders(method)) if is_constructor else []
