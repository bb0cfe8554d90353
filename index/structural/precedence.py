"""Adds parentheses where a spliced expression would bind to its new neighbours, as `a + b` does before `* 2`."""

import re
from bisect import bisect_right

from index.fragments.components import scripts_of
from index.structural.nodes import Syntax
from index.structural.trees import Trees

# They stand around each splice until the whole file is put together. No text holds them.
OPEN, CLOSE = b"\x01\x02\x03", b"\x03\x02\x01"

_MARK = re.compile(b"(%b|%b)" % (OPEN, CLOSE))
_OPERATION = re.compile(
    r"""(binary|unary|boolean|comparison|not|conditional|ternary|await|lambda|arrow_function|yield|named|assignment
        | as|cast|type_cast|range|reference|update|pointer|instanceof|is|check|satisfies|prefix|prefix_unary|infix
        | additive|multiplicative|relational|equality|shift|conjunction|disjunction|elvis|nil_coalescing|if_null
        | (logical|bitwise)_(and|or|xor)|unary_op|closure)(_expression|_operator)?""",
    re.VERBOSE,
)
_MOST_ROUNDS = 5

Span = tuple[int, int]


def is_operation(node: Syntax) -> bool:
    return bool(_OPERATION.fullmatch(node.type))


def parenthesized(before: Trees, marked: bytes) -> bytes:
    """The text without its marks."""
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        source, spans = _unmarked(marked)
        if not spans or before.language == "bash":
            return source
        scripts = before.scripts and scripts_of(before.scripts.kind, source)
        trees = Trees(before.language, source, scripts)
        torn = _torn(trees, list(spans))
        if rounds_left:  # parentheses within may be enough to hold the outer one together
            torn = [one for one, after in zip(torn, [*torn[1:], None], strict=False) if not after or after[0] >= one[1]]
        if not torn:
            return source
        edits = [(spans[one][0], OPEN, b"(") for one in torn] + [(spans[one][1], CLOSE, b")") for one in torn]
        pieces, done = [], 0
        for at, mark, bracket in sorted(edits):
            pieces += [marked[done:at], bracket]
            done = at + len(mark)
        marked = b"".join([*pieces, marked[done:]])
    return _unmarked(marked)[0]


def _unmarked(marked: bytes) -> tuple[bytes, dict[Span, Span]]:
    """The text, and for each splice in it, where its marks were."""
    spans, opened, removed = {}, [], 0
    for mark in _MARK.finditer(marked):
        if mark[0] == OPEN:
            opened.append((mark.start() - removed, mark.start()))
        elif opened:
            start, opening = opened.pop()
            spans[start, mark.start() - removed] = opening, mark.start()
        removed += len(mark[0])
    return _MARK.sub(b"", marked), spans


def _torn(trees: Trees, spans: list[Span]) -> list[Span]:
    """Those that lie across the operands of an operation, each outer one before those within it."""
    torn = []
    pending: list[tuple[Syntax, list[Span]]] = [(trees.root, spans)]
    while pending:
        node, inside = pending.pop()
        children = trees.children(node)
        starts, by_child = [child.start_byte for child in children], dict[int, list[Span]]()
        for start, end in inside:
            if (at := bisect_right(starts, start) - 1) >= 0 and end <= children[at].end_byte:
                by_child.setdefault(at, []).append((start, end))
            elif is_operation(node) and (start, end) != (node.start_byte, node.end_byte):
                torn.append((start, end))
        pending += [(children[at], spans) for at, spans in by_child.items()]
    return sorted(torn, key=lambda span: (span[0], -span[1]))
