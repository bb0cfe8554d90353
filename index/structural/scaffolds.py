"""The ladder of surroundings in which a pattern is tried, since a fragment of code is seldom a whole file."""

import re
from typing import Literal, NamedTuple

Role = Literal["statement", "expression", "member", "top", "clause", "entry", "header"]


class Scaffold(NamedTuple):
    role: Role
    before: str
    after: str


def _ladder(**templates: tuple[str, ...]) -> list[Scaffold]:
    """`§` stands for the pattern. After the usual four come parts of other constructs, and heads without bodies."""
    roles: tuple[Role, ...] = ("statement", "expression", "member", "top", "clause", "entry", "header")
    return [Scaffold(role, *template.split("§")) for role in roles for template in templates.get(role, ())]


def _inside(before: str, after: str, *templates: str) -> tuple[str, ...]:
    return tuple(f"{before}\n{template}\n{after}\n" for template in templates)


def _braced(
    body: tuple[str, str],
    *,
    prefix: str = "",
    closing: str = "}",
    members: tuple[str, ...] = ("class C {",),
    value: str = "v = §;",
    clauses: tuple[str, ...] = (),
    top_clauses: tuple[str, ...] = (),
    entries: tuple[str, ...] = (),
) -> list[Scaffold]:
    """The ladder of a language with braces, whose statements stand between the two halves of `body`."""
    ladder = _ladder(
        statement=_inside(*body, "§", "§;"),
        expression=_inside(*body, value),
        member=tuple(template for member in members for template in _inside(member, closing, "§", "§;")),
        top=("§\n", "§;\n"),
        clause=(*_inside(*body, *clauses), *top_clauses),
        entry=_inside(*body, *entries),
        header=(
            *_inside(*body, "§ {}"),
            *(_inside(members[0], closing, "§ {}") if members else ()),
            "§ {}\n",
            "§ {};\n",
        ),
    )
    return [rung._replace(before=prefix + rung.before) for rung in ladder]


_SWITCH, _CATCH = ("switch (v) {\n§\n}", "switch (v) {\n§;\n}"), ("try {} §", "try {} § {}")
_ANNOTATED = "§\nclass C {}\n"

_ECMASCRIPT = _braced(
    ("async function* f() {", "}"),
    clauses=(*_SWITCH, *_CATCH, "v = <a § />;", "let v: §;"),
    entries=("v = {\n§\n};",),
    top_clauses=(_ANNOTATED, "interface I {\n§\n}\n"),
)
_C = _braced(("void f() {", "}"), closing="};", members=("struct S {",), clauses=(*_SWITCH, *_CATCH, "T v = {§};"))

_LADDERS = {
    "python": _ladder(
        statement=("§\n",),
        expression=("v = (§)\n",),
        clause=("§\ndef f(): pass\n", "try: pass\n§\n", "if v: pass\n§\n", "v = {§}\n", "f(§)\n"),
        header=("§ pass\n", "§: pass\n", "try: pass\n§ pass\n", "try: pass\n§: pass\n"),
    ),
    "javascript": _ECMASCRIPT,
    "typescript": _ECMASCRIPT,
    "tsx": _ECMASCRIPT,
    "c": _C,
    "cpp": _C,
    "objc": _C,
    "java": _braced(("class C { void f() {", "} }"), clauses=(*_SWITCH, *_CATCH, "§ v;"), top_clauses=(_ANNOTATED,)),
    "csharp": _braced(
        ("class C { async void F() {", "} }"), clauses=(*_SWITCH, *_CATCH, "F(§);"), top_clauses=(_ANNOTATED,)
    ),
    "dart": _braced(
        ("void f() async {", "}"), clauses=(*_SWITCH, *_CATCH), entries=("f(§);",), top_clauses=(_ANNOTATED,)
    ),
    "php": _braced(
        ("function f() {", "}"), prefix="<?php\n", value="$v = §;", clauses=("$v = [§];", *_SWITCH, *_CATCH)
    ),
    "rust": _braced(
        ("fn f() {", "}"),
        members=("impl T {",),
        value="let v = §;",
        clauses=("match v {\n§\n}", "let v: §;", "S { § };"),
        top_clauses=("struct S {\n§\n}\n",),
    ),
    "go": _braced(
        ("func f() {", "}"),
        members=(),
        value="v = §",
        clauses=("switch v {\n§\n}", "select {\n§\n}", "v = T{§}", "var v §"),
        top_clauses=("type T struct {\n§\n}\n", "type T interface {\n§\n}\n"),
    ),
    "kotlin": _braced(("fun f() {", "}"), value="val v = §", clauses=("when (v) {\n§\n}", *_CATCH, "f(§)")),
    "swift": _braced(("func f() {", "}"), value="let v = §", clauses=("switch v {\n§\n}", "do {} §", "f(§)")),
    "scala": _braced(("def f() = {", "}"), value="val v = §", clauses=("v match {\n§\n}",)),
    "zig": _braced(("fn f() void {", "}"), members=(), value="const v = §;"),
    "ruby": _ladder(statement=("§\n",), clause=("f(§)\n", "begin\n§\nend\n", "case v\n§\nend\n"), header=("§\nend\n",)),
    "lua": _ladder(statement=("v = 1;\n§\n",), expression=("v = §\n",), clause=("v = {§}\n",), header=("§ end\n",)),
    "elixir": _ladder(statement=("§\n",), clause=("f(§)\n", "case v do\n§\nend\n")),
    "css": _ladder(statement=("a {\n§\n}\n", "a {\n§;\n}\n"), expression=("a { b: §; }\n",), top=("§\n",)),
    "haskell": _ladder(expression=("v = §\n",), top=("§\n",)),
    "hcl": _ladder(statement=("§\n",), expression=("v = §\n",)),
    "proto": _ladder(
        member=("message M {\n§\n}\n", "message M {\n§;\n}\n", "service S {\n§\n}\n"), top=("§\n", "§;\n")
    ),
}


def ladder(language: str, pattern: str) -> list[Scaffold]:
    rungs = _LADDERS.get(language) or _ladder(top=("§\n",))
    first = None
    if rungs is _ECMASCRIPT and pattern.startswith("{"):  # as a statement, `{a: 1}` is a block with a label
        first = "expression"
    elif re.match(r"(catch|finally|case)\b", pattern):  # `catch (e) {}` would pass for a method
        first = "clause"
    elif pattern.startswith("import "):
        first = "top"
    elif re.match(r"[\w$]+:", pattern):  # hardly anybody means a label
        first = "entry"
    may_be_a_head = re.search(r"[\w)\]:]$|\S>$", pattern)  # `a +` is none, though `a + {}` may parse
    return sorted(
        (rung for rung in rungs if may_be_a_head or rung.role != "header"), key=lambda rung: rung.role != first
    )
