"""What a rewrite makes of a file."""
# ruff: noqa: E501 (a case reads best on one line)

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.changes.files import ProjectFiles
from common.errors import WtermError
from index.structural.search import StructuralSearch
from tests.support.basics import write_files


@pytest.fixture
def rewrites(project):
    def run(name, source, pattern, replacement):
        write_files(project, {name: source})
        return StructuralSearch(ProjectFiles(project), project / name, pattern, None).rewrites(replacement)

    return run


CASES = {
    "nested matches are all rewritten": ("a.py", "f($X)", "g($X)", "f(h(f(f(1))))\n", "g(h(g(g(1))))\n"),
    "a match in a dropped part goes with it": ("a.py", "f($X, $_)", "g($X)", "f(1, f(2, 3))\n", "g(1)\n"),
    "a capture may be used twice": ("a.py", "f($X)", "g($X, $X)", "f(f(1))\n", "g(g(1, 1), g(1, 1))\n"),
    "arguments swap": ("a.js", "eq($A, $B)", "eq($B, $A)", "eq(1, eq(2, 3));\n", "eq(eq(3, 2), 1);\n"),
    "a chain is rewritten link by link": (
        "a.rs", "$X.unwrap()", "$X?", "fn f() { a.unwrap().b().unwrap(); }", "fn f() { a?.b()?; }",
    ),
    "a Dart chain keeps its tail": (
        "a.dart", "old($X)", "fresh($X)", "void f() { old(a.b(old(1))).c(); }", "void f() { fresh(a.b(fresh(1))).c(); }",
    ),
    "the semicolon stays": (
        "a.dart", "if ($X != null) $X.close()", "$X?.close()",
        "void f() { if (a != null) a.close(); }", "void f() { a?.close(); }",
    ),
    "the semicolon is not doubled": ("a.c", "free($P)", "drop($P);", "void f() { free(a); }", "void f() { drop(a); }"),
    "a declaration keeps its semicolon, or its lack of one": (
        "a.js", "var $A = $B", "let $A = $B", "var a = 1;\nvar b = 2\n", "let a = 1;\nlet b = 2\n",
    ),
    "a captured statement brings its semicolon": (
        "a.c", "while ($C) $S", "for (; $C;) $S", "void f() { while (a) b(); }", "void f() { for (; a;) b(); }",
    ),
    "modifiers stay": ("a.rs", "fn old($$$P) { $$$B }", "fn new($$$P) { $$$B }", "pub fn old() { a(); b }", "pub fn new() { a(); b }"),
    "a head is replaced without its body": ("a.py", "def old($$$P)", "def new($$$P)", "def old(a):\n  b\n", "def new(a):\n  b\n"),
    "an empty run takes its comma along": (
        "a.c", "f($$$A)", "g(0, $$$A)", "void m() { f(); f(1, 2); }", "void m() { g(0); g(0, 1, 2); }",
    ),
    "an empty run at the front takes the next comma": ("a.py", "f($$$A)", "g($$$A, x=1)", "f()\nf(2,)\n", "g(x=1)\ng(2, x=1)\n"),
    "a deleted statement leaves no empty line": ("a.js", "log($$$)", "", "a();\n  log(1);\nb();\n", "a();\nb();\n"),
    "a replacement's lines take the match's indentation": (
        "a.py", "check($X)", "if not $X:\n    raise Bad", "def f():\n    check(a)\n", "def f():\n    if not a:\n        raise Bad\n",
    ),
    "a body moves in": (
        "a.py", "if $C:\n    $$$B", "with lock:\n    if $C:\n        $$$B",
        "def f():\n    if a:\n        b()\n\n        for c in d:\n            e()\n",
        "def f():\n    with lock:\n        if a:\n            b()\n\n            for c in d:\n                e()\n",
    ),
    "a body moves out, with its comments": (
        "a.py", "if True:\n    $$$B", "$$$B",
        "def f():\n    if True:\n        # why\n        a()\n        b()  # so\n", "def f():\n    # why\n    a()\n    b()  # so\n",
    ),
    "nested bodies move out twice": (
        "a.js", "if (on) { $$$B }", "$$$B",
        "if (on) {\n  a();\n  if (on) {\n    b();\n    c();\n  }\n}\n", "a();\nb();\nc();\n",
    ),
    "a string's lines never move": (
        "a.py", "if True:\n    $$$B", "$$$B",
        'if True:\n    a = """x\n    y"""\n    b()\n', 'a = """x\n    y"""\nb()\n',
    ),
    "a capture over several lines keeps its shape": (
        "a.py", "f($X)", "g($X)", "if a:\n    f({\n        1: 2,\n    })\n", "if a:\n    g({\n        1: 2,\n    })\n",
    ),
    "a list with an item to each line keeps that form": (
        "a.py", "f($$$A)", "g($$$A)", "if a:\n  f(\n    1,  # one\n    2,\n  )\n", "if a:\n  g(\n    1,  # one\n    2,\n  )\n",
    ),
    "a line comment does not swallow what follows": (
        "a.js", "if (on) { $$$B }", "while (on) { $$$B }", "if (on) { a(); // so\n}\n", "while (on) { a(); // so\n }\n",
    ),
    "a body keeps its lines in a template of one line": (
        "a.go", "if $C { $$$B }", "for $C { $$$B }",
        "func f() {\n\tif a {\n\t\tb()\n\t\tc()\n\t}\n}\n", "func f() {\n\tfor a {\n\t\tb()\n\t\tc()\n\t}\n}\n",
    ),
    "a file indented with tabs gets tabs": (
        "a.py", "check($X)", "if $X:\n    go()", "def f():\n\tcheck(a)\n", "def f():\n\tif a:\n\t\tgo()\n",
    ),
    "CRLF stays CRLF": ("a.py", "f($X)", "a($X)\nb($X)", "if c:\r\n  f(1)\r\n", "if c:\r\n  a(1)\r\n  b(1)\r\n"),
    "a BOM stays": ("a.py", "f($X)", "g($X)", "\ufefff('한')\nf(2)", "\ufeffg('한')\ng(2)"),
    "bytes that are not UTF-8 stay": ("a.c", "f($X)", "g($X)", b'/* \xe9 */ int v = f("\xff");', b'/* \xe9 */ int v = g("\xff");'),
    "a replacement is text, not a regex template": ("a.py", "f($X)", 'g(r"\\1", $X)', "f('$X')\n", "g(r\"\\1\", '$X')\n"),
    "one name may begin another": ("a.py", "f($A, $AB)", "f($AB, $A)", "f(1, 2)\n", "f(2, 1)\n"),
    "PHP's variables are not metavariables": (
        "a.php", "log($X)", "$this->log($X, $_GET)", "<?php log($a);", "<?php $this->log($a, $_GET);",
    ),
    "Ruby's bare arguments gain parentheses": ("a.rb", "puts($$$A)", "log($$$A)", "puts a, b\n", "log(a, b)\n"),
    "calls in a macro are rewritten": (
        "a.rs", "old($X)", "new($X)", "fn f() { assert!(old(1) > old(2)); }", "fn f() { assert!(new(1) > new(2)); }",
    ),
    "part of a string is captured": ("a.js", 'load("v1/$P")', 'load("v2/$P")', 'load("v1/a");', 'load("v2/a");'),
    "several statements become one": (
        "a.py", "t = $A\n$A = $B\n$B = t", "$A, $B = $B, $A", "g()\nt = x\nx = y\ny = t\n", "g()\nx, y = y, x\n",
    ),
    "a capture stays together": ("a.py", "double($X)", "$X * 2", "double(a + b)\ndouble(a * b)\ndouble(a)\n", "(a + b) * 2\na * b * 2\na * 2\n"),
    "a replacement stays together": ("a.js", "add($A, $B)", "$A + $B", "x = add(a, b) * 2 + f(add(c, d));\n", "x = (a + b) * 2 + f(c + d);\n"),
    "a receiver stays together": ("a.rs", "len($X)", "$X.len()", "fn f() { len(&a); len(a + b); len(a); }", "fn f() { (&a).len(); (a + b).len(); a.len(); }"),
    "a negation covers its capture": ("a.go", "no($X)", "!$X", "package p\nvar v = no(a && b)\n", "package p\nvar v = !(a && b)\n"),
    "no more parentheses than are needed": ("a.c", "twice($X)", "$X * 2", "int v = 1 + twice(a + b);\n", "int v = 1 + (a + b) * 2;\n"),
    "an error that was there is no obstacle": ("a.js", "f($X)", "g($X)", "f(1);\nlet = = ;\n", "g(1);\nlet = = ;\n"),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_rewrite(rewrites, name):
    file, pattern, replacement, before, after = CASES[name]
    [change] = rewrites(file, before, pattern, replacement)
    assert change.after == (after if isinstance(after, bytes) else after.encode())


@pytest.mark.parametrize(
    ("file", "source", "replacement"),
    [
        ("a.py", "f(1)\n", "g($X"),
        ("a.py", "if a:\n    f(1)\n", ""),
        ("a.py", "v = f(1)\n", "del $X"),
        ("a.js", "f(1);\n", "g($X))"),
        ("a.js", "let = = ;\nf(1);\n", "g($X +)"),
        ("a.c", "void m() { f(1); }\n", "g($X) h"),
        ("a.dart", "void m() { f(1); }\n", "g($X]"),
        ("a.go", "package p\nfunc m() { f(1) }\n", "g($X"),
    ],
)
def test_a_rewrite_that_adds_a_syntax_error_is_refused(rewrites, file, source, replacement):
    with pytest.raises(WtermError, match=rf"syntax error at {file}:\d"):
        rewrites(file, source, "f($X)", replacement)


def test_a_metavariable_that_the_pattern_lacks_is_refused(rewrites):
    with pytest.raises(WtermError, match=r"uses \$Y, but the pattern captures \$X"):
        rewrites("a.py", "f(1)\n", "f($X)", "g($Y)")


def test_comments_that_are_dropped_are_counted(rewrites):
    [change] = rewrites("a.js", "f(/* a */ g(/* b */ 1));\n", "f($X)", "h($X)")
    assert (change.after, change.lost_comments) == (b"h(g(/* b */ 1));\n", 1)


def test_a_rewrite_that_doubles_at_each_level_is_refused(rewrites):
    with pytest.raises(WtermError, match="over 20 MB"):
        rewrites("a.js", "f(" * 40 + "1" + ")" * 40, "f($X)", "g($X, $X)")


def test_a_rewrite_that_changes_nothing_stages_nothing(rewrites):
    assert rewrites("a.py", "f(1)\n", "f($X)", "f($X)") == []


blocks = st.recursive(
    st.sampled_from(["a()", "b = '''x\n  y'''", "c(\n1,\n)", "d  # note"]),
    lambda inner: st.tuples(st.sampled_from(["if on:", "while b:"]), st.lists(inner, min_size=1, max_size=3)),
    max_leaves=8,
)


@given(st.lists(blocks, min_size=1, max_size=3), st.sampled_from(["  ", "    ", "\t"]))
def test_unwrapping_blocks_gives_the_program_that_was_written_without_them(rewrites, program, step):
    def written(nodes, depth, unwrapped):
        return "".join(
            f"{step * depth}{node}\n"
            if isinstance(node, str)
            else written(node[1], depth, True)
            if unwrapped and node[0] == "if on:"
            else f"{step * depth}{node[0]}\n{written(node[1], depth + 1, unwrapped)}"
            for node in nodes
        )

    [change] = rewrites("a.py", written([("if on:", program)], 0, False), "if on:\n    $$$B", "$$$B")
    assert ast.dump(ast.parse(change.after)) == ast.dump(ast.parse(written(program, 0, True)))
    assert change.after.count(b"# note") == change.before.count(b"# note")


EXPRESSIONS = st.recursive(
    st.sampled_from("2357"),
    lambda inner: st.builds(str.format, st.sampled_from(["{} + {}", "{} * {}", "-{}", "{} < {}", "{} if {} else 1", "sub({}, {})", "sub({}, {})"]), inner, inner).filter(lambda text: text.count(" if ") < 2),
    max_leaves=8,
)  # fmt: skip


@given(EXPRESSIONS)
def test_inlining_a_function_keeps_the_value(rewrites, expression):
    source = f"sub({expression}, 1)\n"
    [change] = rewrites("a.py", source, "sub($A, $B)", "$A - $B")
    assert eval(change.after) == eval(source, {"sub": lambda a, b: a - b})
