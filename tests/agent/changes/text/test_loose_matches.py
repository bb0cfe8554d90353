"""What a loose match forgives, for edit and apply_patch alike."""

import pytest

from agent.changes.text.patch import apply_hunks
from agent.changes.text.patch_format import parse_patch
from agent.changes.text.replace import replace_text
from agent.protocol.changes import EditError

ABOVE, BELOW = "open_the_ledger_for_this_month(accounts)\n" * 2, "close_the_ledger_for_this_month(accounts)\n"


def by_edit(name, real, old, new):
    return replace_text(name, f"{ABOVE}{real}\n{BELOW}".encode(), f"{ABOVE}{old}\n{BELOW}", f"{ABOVE}{new}\n{BELOW}")


def by_patch(name, real, old, new):
    marked = ((" ", ABOVE), ("-", old), ("+", new), (" ", BELOW))
    hunk = "".join(f"{mark}{line}\n" for mark, text in marked for line in text.splitlines())
    (section,) = parse_patch(f"*** Begin Patch\n*** Update File: f\n{hunk}*** End Patch")
    return apply_hunks(name, f"{ABOVE}{real}\n{BELOW}".encode(), section.hunks)


pytestmark = pytest.mark.parametrize("change", [by_edit, by_patch])


@pytest.mark.parametrize(
    ("name", "real", "quoted"),
    [
        ("f.py", "low = floor(price)", "low = float(price)"),
        ("f.txt", "low = floor(price)", "low = float(price)"),
        ("f.py", "move(row, col)", "move(col, row)"),
        ("f.py", "first_step(1)\nfirst_stop(1)", "first_stop(1)\nfirst_step(1)"),
        ("f.py", "half = (a + b) * c", "half = a + (b * c)"),
        ("f.py", "half = total // parts", "half = total // party"),
        ("f.py", "limit = Limit", "limit = limit"),
        ("f.py", "say('a  b')", "say('a b')"),
        ("f.py", "say('see # the notes')", "say('see # the note')"),
        ("f.py", 'text = """\n# the heading\n"""', 'text = """\n# the headings\n"""'),
        ("f.js", "size = box?.size", "size = box.size"),
        ("f.c", "left = count - -step;", "left = count --step;"),
        ("f.c", "#define WIDTH narrow", "#define WIDTH narrower"),
        ("f.c", "#include <stdio.h>", "#include <stdlib.h>"),
        ("f.c", "run(/* how */ fast);", "run(/* how */ last);"),
        ("f.sh", "rm -r build/ cache", "rm -r build/cache"),
        ("f.css", "a { color: #fefefe }", "a { color: #fefeff }"),
        ("f.yml", "url: http://host/first", "url: http://host/firsts"),
        ("f.md", "# The heading", "# The headings"),
    ],
)
def test_other_code_is_no_match(change, name, real, quoted):
    with pytest.raises(EditError, match="not found"):
        change(name, real, quoted, "other()")


@pytest.mark.parametrize(
    ("name", "real", "quoted", "new", "result"),
    [
        ("f.py", "n=f(a,-b)", "n = f(a, -b)", "n = 2", "n = 2"),
        ("f.txt", "n=f(a,b)", "n = f(a, b)", "n = 2", "n = 2"),
        ("f.py", "n = 1  # counts rows", "n = 1  # count rows", "n = 2  # count rows", "n = 2  # counts rows"),
        ("f.py", "n = 1  # counts rows", "n = 1  # count rows", "n = 1  # gone", "n = 1  # gone"),
        ("f.go", "n := 1 // counts rows", "n := 1 // count rows", "n := 2 // count rows", "n := 2 // counts rows"),
        ("f.c", "f(/* the rows */ 1);", "f(/* the row */ 1);", "f(/* the row */ 2);", "f(/* the rows */ 2);"),
        ("f.js", "/*\n * Counts rows\n */", "/*\n * Count rows\n */", "n()", "n()"),
        ("f.sql", "-- counts rows", "-- count rows", "GO\n-- count rows", "GO\n-- counts rows"),
    ],
)
def test_layout_and_wording_are_forgiven_and_a_misquoted_comment_is_not_written(
    change, name, real, quoted, new, result
):
    assert change(name, real, quoted, new).content.decode() == f"{ABOVE}{result}\n{BELOW}"
