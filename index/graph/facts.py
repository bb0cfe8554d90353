"""What one file's syntax tree says about symbols, imports and calls, with no knowledge of any other file.

Each language has a query in `queries/`, whose captures mean:

    @name with @function, @class, ...   a definition of that kind; @owner names its type, and @end extends it
    @call, @member                      the name in a plain call, or in a call on a receiver
    @either                             one or the other, where the grammar does not say
    @passed                             a name given as an argument, which may be a function
    @base                               a supertype of the enclosing definition
    @local with @type, @made or @same   a variable: its declared type, what was called to make it, or what it copies
    @import, @package                   those statements, whole
"""

import re
from bisect import bisect_right
from functools import cache
from pathlib import Path

from msgspec import Struct
from tree_sitter import Language, Node, Query, QueryCursor, Tree

from index.fragments.languages import garbled_words
from index.graph.comments import comment_above, docstring, is_marked_test
from index.graph.imports import Import, read_imports

TYPE_KINDS = frozenset({"class", "struct", "interface", "trait", "enum", "type", "impl"})
MAX_NAME_BYTES = 200
MAX_DEPTH = 500

_QUERY_FILES = {
    "javascript": ("ecmascript", "javascript", "jsx"),
    "typescript": ("ecmascript", "typescript"),
    "tsx": ("ecmascript", "typescript", "jsx"),
    "cpp": ("c", "cpp"),
}
_NOT_KINDS = frozenset({"name", "owner", "end", "returns", "_"})

# Receivers are read from the text, backwards from the name: grammars nest them in many ways, and Dart's not at all.
_WORD = rb"(?:\)[^()]{0,80}\()?[\w$@\#\x80-\xff]{1,80}"
_JOIN = rb"(?:\.[?!&]?|>-\??|::)\s{0,200}"
_RECEIVER = re.compile(
    rb"\s{0,200}(?:%b|[:\\])(%b(?:(?:%b|\\)%b){0,5})(?![\w$@]|\.(?!\.)|::)" % (_JOIN, _WORD, _JOIN, _WORD)
)
_JOINED = re.compile(rb"\.(?!\.)|::|\\\w")


class SymbolFact(Struct, array_like=True, gc=False):
    name: str
    kind: str
    line: int  # of its name, from 1
    end_line: int
    parent: int  # the index of the symbol around it, or -1
    doc: str = ""
    start_line: int = 0
    owner: str = ""  # the type or module of which it is a member
    returns: str = ""
    private: bool = False  # C's `static`: no other file can link to it


class CallSite(Struct, array_like=True, gc=False):
    name: str
    receiver: str  # as written; empty for none, and "?" for one too involved to follow
    line: int
    scope: int  # the index of the symbol around it, or -1


class FileFacts(Struct, array_like=True):
    language: str = ""
    package: str = ""
    symbols: list[SymbolFact] = []
    imports: list[Import] = []
    calls: list[CallSite] = []
    bases: list[CallSite] = []
    variables: list[tuple[int, str, str]] = []  # scope, name, and one of `Type`, `maker()`, `=other` or nothing
    passed: list[CallSite] = []  # only names that this file defines as functions, or imports
    garbled: list[str] = []  # words that a syntax error hides

    def qualified(self, index: int) -> str:
        """A symbol's name with those around it, as in `Class.method`."""
        names = []
        while index >= 0:
            symbol = self.symbols[index]
            names.append(symbol.name)
            index = symbol.parent
            if symbol.owner and (index < 0 or self.symbols[index].name != symbol.owner):
                names.append(symbol.owner)
        return ".".join(reversed(names))


Captures = dict[str, list[Node]]


@cache
def _query(name: str, language: Language, is_component: bool) -> Query | None:
    parts = _QUERY_FILES.get(name, (name,)) + ("component",) * is_component
    files = [Path(__file__).with_name("queries") / f"{part}.scm" for part in parts]
    return Query(language, "".join(file.read_text() for file in files)) if files[0].is_file() else None


def extract(language: str, tree: Tree, source: bytes, is_component: bool = False) -> FileFacts:
    """The facts of a parsed file. A language with no query has none."""
    query = _query(language, tree.language, is_component)
    if query is None:
        return FileFacts()
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(MAX_DEPTH)
    definitions: dict[int, tuple[int, Captures]] = {}
    uses = []
    for pattern, captures in cursor.matches(tree.root_node):
        if "name" not in captures:
            uses.append(captures)
        elif pattern < definitions.setdefault(start := captures["name"][0].start_byte, (pattern, captures))[0]:
            definitions[start] = (pattern, captures)  # of two patterns for one name, the first written wins
    reader = _FactReader(language, source)
    reader.read_definitions([captures for _, captures in definitions.values()])
    reader.read_uses(uses, definitions)
    reader.facts.garbled = [word.decode() for word in garbled_words(tree.root_node, source)]
    return reader.facts


class _FactReader:
    def __init__(self, language: str, source: bytes) -> None:
        self.facts = FileFacts(language)
        self._source = source
        # From each offset in `_cuts` on, the innermost symbol is the one at the same place in `_scopes`.
        self._cuts, self._scopes = [0], [-1]

    def _text(self, node: Node) -> str:
        start, end = node.byte_range
        return self._source[start : min(end, start + MAX_NAME_BYTES)].decode(errors="replace")

    def _scope(self, offset: int) -> int:
        return self._scopes[bisect_right(self._cuts, offset) - 1]

    def read_definitions(self, definitions: list[Captures]) -> None:
        spans = []
        for captures in definitions:
            kind = next(key for key in captures if key not in _NOT_KINDS)
            last = captures.get("end", captures[kind])[0]
            spans.append((captures[kind][0].start_byte, last.end_byte, kind, last, captures))
        spans.sort(key=lambda span: (span[0], -span[1]))
        lines = self._source.removeprefix(b"\xef\xbb\xbf").split(b"\n")
        around: list[tuple[int, int]] = []
        for start, end, kind, last, captures in spans:
            self._close(around, start)
            symbol = self._symbol(kind, last, captures, around[-1][1] if around else -1, lines)
            around.append((min(end, around[-1][0]) if around else end, len(self.facts.symbols)))
            self._cuts.append(start)
            self._scopes.append(len(self.facts.symbols))
            self.facts.symbols.append(symbol)
        self._close(around, len(self._source))

    def _close(self, around: list[tuple[int, int]], offset: int) -> None:
        while around and around[-1][0] <= offset:
            self._cuts.append(around.pop()[0])
            self._scopes.append(around[-1][1] if around else -1)

    def _symbol(self, kind: str, last: Node, captures: Captures, parent: int, lines: list[bytes]) -> SymbolFact:
        node, name = captures[kind][0], captures["name"][0]
        row, (end_row, end_column) = node.start_point[0], last.end_point
        symbol = SymbolFact(self._text(name), kind, name.start_point[0] + 1, end_row + bool(end_column), parent)
        symbol.start_line = row + 1
        outer = self.facts.symbols[parent] if parent >= 0 else None
        if outer is None or outer.start_line != symbol.start_line:
            symbol.doc = (self.facts.language == "python" and docstring(node)) or comment_above(lines, row)
        if "owner" in captures:
            symbol.owner = self._text(captures["owner"][0])
        elif "::" in symbol.name and kind != "test":
            owners, _, symbol.name = symbol.name.rpartition("::")
            symbol.owner = owners.partition("<")[0].rpartition("::")[2].strip()
        elif outer and (outer.kind in TYPE_KINDS or outer.kind in ("module", "variable")):
            symbol.owner = outer.name
        if kind == "test":
            symbol.name = symbol.name.strip("\"'`")
        elif kind in ("function", "declaration"):
            self._describe_function(symbol, node, captures)
            is_in_module = outer and outer.kind == "module" and outer.name == symbol.owner
            if kind == "function" and is_marked_test(lines, symbol.line - 1):
                symbol.kind = "test"
            elif kind == "function" and symbol.owner and not is_in_module:
                symbol.kind = "method"
        return symbol

    def _describe_function(self, symbol: SymbolFact, node: Node, captures: Captures) -> None:
        if "returns" in captures:
            symbol.returns = self._text(captures["returns"][0])
        if self.facts.language in ("c", "cpp") and not symbol.owner:
            symbol.private = self._source.startswith(b"static", node.start_byte)

    def read_uses(self, uses: list[Captures], defined_at: dict[int, tuple[int, Captures]]) -> None:
        facts, backwards = self.facts, self._source[::-1]
        passed = []
        for captures in uses:
            if nodes := captures.get("passed"):
                passed.append(nodes[0])
            elif nodes := captures.get("member"):
                facts.calls.append(self._call(nodes[0], backwards, True))
            elif nodes := captures.get("call"):
                if nodes[0].start_byte not in defined_at:
                    facts.calls.append(self._call(nodes[0], backwards, False))
            elif nodes := captures.get("local"):
                if len(captures) > 1 or nodes[0].start_byte not in defined_at:
                    self._read_variable(nodes[0], captures)
            elif nodes := captures.get("either") or captures.get("base"):
                if nodes[0].start_byte not in defined_at:
                    call = self._call(nodes[0], backwards, None)
                    (facts.bases if "base" in captures else facts.calls).append(call)
            elif nodes := captures.get("import"):
                text = self._source[nodes[0].start_byte : nodes[0].end_byte].decode(errors="replace")
                facts.imports += read_imports(facts.language, text)
            elif nodes := captures.get("package"):
                facts.package = facts.package or self._text(nodes[0]).replace("\\", ".")
        known = {symbol.name for symbol in facts.symbols if symbol.kind in ("function", "method")}
        known.update(entry.local for entry in facts.imports)
        facts.passed = [self._call(node, backwards, None) for node in passed if self._text(node) in known]

    def _call(self, node: Node, backwards: bytes, has_receiver: bool | None) -> CallSite:
        start, receiver = node.start_byte, ""
        if has_receiver or (has_receiver is None and _JOINED.match(backwards, len(backwards) - start)):
            found = _RECEIVER.match(backwards, len(backwards) - start)
            receiver = found[1][::-1].decode(errors="replace") if found else "?"
        return CallSite(self._text(node), receiver, node.start_point[0] + 1, self._scope(start))

    def _read_variable(self, node: Node, captures: Captures) -> None:
        if "type" in captures:
            origin = self._text(captures["type"][0])
        elif "made" in captures:
            origin = self._text(captures["made"][0]) + "()"
        else:
            origin = "=" + self._text(captures["same"][0]) if "same" in captures else ""
        self.facts.variables.append((self._scope(node.start_byte), self._text(node), origin))
