"""The nodes that patterns are matched against: tree-sitter's, and some of our own."""

from collections.abc import Sequence
from dataclasses import dataclass

from tree_sitter import Node


@dataclass(frozen=True, slots=True)
class Group:
    """A node that the grammar lacks."""

    type: str
    start_byte: int
    end_byte: int
    children: Sequence["Syntax"]
    is_named = True

    @staticmethod
    def of(kind: str, children: Sequence["Syntax"]) -> "Group":
        return Group(kind, children[0].start_byte, children[-1].end_byte, children)

    @property
    def child_count(self) -> int:
        return len(self.children)


Syntax = Node | Group


def is_comment(node: Syntax) -> bool:
    return "comment" in node.type or node.type == "line_continuation"
