"""Dart's grammar lists `a.b(c)` flat, among whatever surrounds it. This nests it, as every other grammar does."""

from collections.abc import Sequence

from index.structural.nodes import Group, Syntax, is_comment

_SELECTORS = frozenset({"selector", "unconditional_assignable_selector", "conditional_assignable_selector"})


def nested(children: Sequence[Syntax]) -> list[Syntax]:
    found: list[Syntax] = []
    for child in children:
        comments = 0
        while child.type in _SELECTORS and comments < len(found) and is_comment(found[-1 - comments]):
            comments += 1
        if child.type in _SELECTORS and comments < len(found):
            selector = child.children[0] if child.type == "selector" else child
            found[-1 - comments :] = [Group.of("postfix", [*found[-1 - comments :], selector])]
        elif child.type == "type_arguments" and found and found[-1].type == "type_identifier":
            found[-1] = Group.of("generic_type", [found[-1], child])
        else:
            found.append(_as_chain(child))
    return found


def _as_chain(node: Syntax) -> Syntax:
    """The chain that the grammar took for something else, if it did."""
    kind = node.type
    if kind == "assignable_expression" and len(inner := nested(node.children)) == 1:
        return inner[0]
    if kind == "postfix_expression" and [child.type for child in node.children] == ["constructor_invocation"]:
        return _as_chain(node.children[0])
    if kind == "constructor_invocation" and node.child_count == 5:
        name, types, dot, member, arguments = node.children
        chain = Group.of("postfix", [name, types])
        chain = Group.of("postfix", [chain, Group.of("unconditional_assignable_selector", [dot, member])])
        return Group.of("postfix", [chain, Group.of("argument_part", [arguments])])
    if kind == "relational_expression" and node.children[0].type == kind:
        return _generic_call(node) or node
    return node


def _generic_call(node: Syntax) -> Syntax | None:
    """`f<T>(x)` is often read as `f < T > (x)`, which Dart itself forbids."""
    left, *right = node.children
    callee = nested(left.children)
    if len(callee) != 3 or len(right) != 2 or right[1].type not in ("parenthesized_expression", "record_literal"):
        return None
    opening, *inside, closing = nested(right[1].children)
    arguments: list[Syntax] = []
    for part in inside:
        if arguments and arguments[-1].type == "label":
            arguments[-1] = Group.of("named_argument", [arguments[-1], part])
        else:
            is_value = part.is_named and part.type != "label" and not is_comment(part)
            arguments.append(Group.of("argument", [part]) if is_value else part)
    types = Group.of("type_arguments", [*callee[1].children, callee[2], *right[0].children])
    call = Group.of("argument_part", [types, Group.of("arguments", [opening, *arguments, closing])])
    return Group.of("postfix", [callee[0], call])
