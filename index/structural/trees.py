"""Syntax trees as patterns see them: without layout, and with a few grammars' oddities evened out."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from index.fragments.components import Scripts
from index.fragments.languages import parse
from index.structural import dart
from index.structural.nodes import Group, Syntax, is_comment

_STRING = re.compile(r"string|heredoc|nowdoc|regex|^char(acter)?(_literal|list)?$|^rune_literal$|^sigil$|^text_block$")
_LAYOUT = frozenset({",", ";", "\n", "\0", "", "empty_statement", "heredoc_body"})
_KEEPS_SEMICOLONS = frozenset({"for_statement", "for_clause", "for_loop_parts", "array_expression", "token_tree"})
# Lists that braces already delimit: a pattern's `$$$` must be able to stand beside their items.
_SPLICED = {
    "dart": ("method_signature",),
    "go": ("statement_list",),
    "kotlin": ("statements", "call_suffix"),
    "swift": ("statements", "call_suffix"),
}
_OPTIONAL_PARENTHESES = {"ruby": ("argument_list", "method_parameters"), "elixir": ("arguments",)}


@cache
def is_string(kind: str) -> bool:
    return _STRING.search(kind) is not None


def has_optional_parentheses(language: str, node: Syntax) -> bool:
    return node.type in _OPTIONAL_PARENTHESES.get(language, ())


@cache
def _layout(language: str, kind: str) -> frozenset[str]:
    """The kinds of child that mean nothing in a node of this kind."""
    if kind in _OPTIONAL_PARENTHESES.get(language, ()):
        return _LAYOUT | {"(", ")"}
    return _LAYOUT - {";"} if kind in _KEEPS_SEMICOLONS else _LAYOUT


class Trees:
    """One parsed source. Of a component, such as a Vue file, only its `scripts` are."""

    def __init__(self, language: str, source: bytes, scripts: Scripts | None = None) -> None:
        self.language, self.source, self.scripts = language, source, scripts
        self.root = parse(language, scripts.text if scripts else source).root_node
        self._macro_arguments: dict[int, Sequence[Syntax]] = {}

    def text(self, node: Syntax) -> bytes:
        return self.source[node.start_byte : node.end_byte]

    def children(self, node: Syntax) -> Sequence[Syntax]:
        """Every child, comments and separators included."""
        children, language = node.children, self.language
        if isinstance(node, Group):
            return children
        if language == "dart":
            children = dart.nested(children)
        if language in ("typescript", "tsx"):
            return [_awaited(child) if child.type == "call_expression" else child for child in children]
        if language == "kotlin" and node.type == "assignment" and children[0].child_count > 1:
            children = [Group.of("navigation_expression", children[0].children), *children[1:]]
        if spliced := _SPLICED.get(language):
            return [item for child in children for item in (child.children if child.type in spliced else (child,))]
        if node.type == "sizeof_expression" and children[-1].type == "parenthesized_expression":
            return [*children[:-1], *children[-1].children]  # as the grammar gives it for a type
        if language == "rust" and node.type == "macro_invocation" and children[-1].type == "token_tree":
            tokens = children[-1]
            return [*children[:-1], Group("token_tree", tokens.start_byte, tokens.end_byte, self._expressions(tokens))]
        if language == "python" and node.type == "call" and children[-1].type == "generator_expression":
            opening, *inside, closing = (whole := children[-1]).children
            argument = Group(whole.type, inside[0].start_byte, inside[-1].end_byte, inside)
            return [children[0], Group("argument_list", whole.start_byte, whole.end_byte, [opening, argument, closing])]
        return children

    def parts(self, node: Syntax) -> list[Syntax]:
        """The children that a pattern must account for."""
        layout = _layout(self.language, node.type)
        return [
            child
            for child in self.children(node)
            if child.type not in layout and child.end_byte > child.start_byte and not is_comment(child)
        ]

    def tokens(self, nodes: Sequence[Syntax]) -> Iterator[bytes]:
        """The text of some nodes, without their layout."""
        pending = list(reversed(nodes))
        while pending:
            node = pending.pop()
            if node.child_count and not is_string(node.type):
                pending += reversed(self.parts(node))
            else:
                yield self.text(node)

    def _expressions(self, tokens: Syntax) -> Sequence[Syntax]:
        """Rust leaves a macro's arguments as tokens. Most are expressions, which an array would hold as well."""
        if tokens.start_byte not in self._macro_arguments:
            tree = parse("rust", b"[%b];" % self.text(tokens)[1:-1])
            root, found = tree.root_node_with_offset(tokens.start_byte, (0, 0)), tokens.children
            if root and not root.has_error:
                found = [found[0], *root.children[0].children[0].children[1:-1], found[-1]]
            self._macro_arguments[tokens.start_byte] = found
        return self._macro_arguments[tokens.start_byte]


def _awaited(call: Syntax) -> Syntax:
    """TypeScript's grammar reads `await f<T>(x)` as a call of `await f`."""
    callee, *rest = call.children
    if callee.type != "await_expression":
        return call
    keyword, *function = callee.children
    return Group.of(callee.type, [keyword, Group.of(call.type, [*function, *rest])])
