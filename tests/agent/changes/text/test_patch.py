import contextlib
import difflib
import textwrap

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agent.changes.text.patch import apply_hunks
from agent.changes.text.patch_format import parse_patch
from agent.protocol.changes import EditError


def envelope(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


def patched(content, hunks):
    (section,) = parse_patch(envelope(f"*** Update File: f\n{hunks}"))
    return apply_hunks("f", content.encode(), section.hunks).content.decode()


TWINS = "class P:\n    def f():\n        go\nclass Q:\n    def f():\n        go\n"

APPLIED = {
    "no first @@": ("p\nq\n", " p\n-q\n+r\n", "p\nr\n"),
    "whole lines only": ("pp\np\n", "@@\n-p\n+q\n", "pp\nq\n"),
    "a bare blank line is context": ("p\n\nq\n", "@@\n p\n\n-q\n+r\n\n", "p\n\nr\n"),
    "first twin": (TWINS, "@@ class P:\n-        go\n+        stop\n", TWINS.replace("go", "stop", 1)),
    "stacked anchors": (TWINS, "@@ class Q:\n@@   def f():\n-        go\n+        stop\n", TWINS[:-3] + "stop\n"),
    "part of a line as anchor": (TWINS, "@@ class Q\n-        go\n+        stop\n", TWINS[:-3] + "stop\n"),
    "anchor repeated as context": ("f:\n  p\n", "@@ f:\n f:\n-  p\n+  q\n", "f:\n  q\n"),
    "one anchor for two hunks": (
        "f:\n  p\n  q\n  r\n",
        "@@ f:\n-  p\n+  P\n@@ f:\n-  r\n+  R\n",
        "f:\n  P\n  q\n  R\n",
    ),
    "loose under the anchor beats exact elsewhere": (
        "f:\n  p \ng:\n  p\n",
        "@@ f:\n-  p\n+  q\n",
        "f:\n  q\ng:\n  p\n",
    ),
    "an anchor in a flat file": (
        "[p]\nn\nv\n[q]\nn\nv\n[r]\nv\n",
        "@@ [q]\n-v\n+w\n",
        "[p]\nn\nv\n[q]\nn\nw\n[r]\nv\n",
    ),
    "line numbers of a unified diff": ("p\nq\n", "@@ -7,2 +7,2 @@\n p\n-q\n+r\n", "p\nr\n"),
    "insertion after an anchor": ("f:\n  p\ng:\n", "@@ f:\n+  o\n", "f:\n  o\n  p\ng:\n"),
    "insertion at the top": ("p\nq\n", "@@\n+o\n p\n", "o\np\nq\n"),
    "appending": ("p\r\nq", "@@\n+r\n*** End of File\n", "p\r\nq\r\nr"),
    "into an empty file": ("", "@@\n+p\n", "p\n"),
    "end of file picks the last twin": ("p\nq\np\n\n", "@@\n-p\n+r\n*** End of File\n", "p\nq\nr\n\n"),
    "order tells twins apart": ("v\nmid\nv\n", "@@\n-mid\n+MID\n@@\n-v\n+w\n", "v\nMID\nw\n"),
    "hunks out of order": ("p\nq\nr\n", "@@\n-r\n+R\n@@\n-p\n+P\n", "P\nq\nR\n"),
    "shared context": ("p\nq\nr\n", "@@\n-p\n+P\n q\n@@\n q\n-r\n+R\n", "P\nq\nR\n"),
    "a hunk never matches new text": ("p\nq\n", "@@\n-p\n+q\n@@\n-q\n+r\n", "q\nr\n"),
    "context keeps the file's bytes": ("\t“p”  \r\n\tq\n", '@@\n     "p"\n-    q\n+    r\n', "\t“p”  \r\n\tr\n"),
    "markers as content": ("*** End Patch\n--p\n", "@@\n *** End Patch\n---p\n+++q\n+@@\n", "*** End Patch\n++q\n@@\n"),
    "the last line goes": ("p\nq", "@@\n p\n-q\n", "p"),
    "a later hunk tells twins apart": ("v\nmid\nv\n", "@@\n-v\n+w\n@@\n-mid\n+MID\n", "w\nMID\nv\n"),
    "a hunk for each twin": ("v\nmid\nv\n", "@@\n-v\n+1\n@@\n-v\n+2\n", "1\nmid\n2\n"),
    "the heading of a unified diff": (
        TWINS,
        "@@ -6 +6 @@ class Q:\n-        go\n+        stop\n",
        TWINS[:-3] + "stop\n",
    ),
    "blank context past the end": ("p\n", "@@\n-p\n+q\n \n", "q\n"),
    "a new blank line without its mark": ("f:\n  p\n\n", "@@ f:\n+  n\n\n+  o\n", "f:\n  n\n\n  o\n  p\n\n"),
    "other spacing": (
        "def total(rows):\n  x=1\n",
        "@@\n def total( rows ):\n-  x = 1\n+  y\n",
        "def total(rows):\n  y\n",
    ),
    "the file names of a unified diff": ("p\n", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-p\n+q\n", "q\n"),
    "every line goes": ("p\n", "@@\n-p\n", ""),
}

REFUSED = {
    "twins": (TWINS, "@@\n-        go\n+        stop\n", "at lines 3, 6"),
    "twin anchors": (TWINS, "@@ def f():\n-        go\n+        stop\n", "at lines 3, 6"),
    "twins under one anchor": ("f:\n  o\n  p\n  p\n", "@@ f:\n-  p\n+  q\n", "at lines 3, 4"),
    "a missing anchor": (TWINS, "@@ class R:\n-        go\n+        stop\n", "anchor `@@ class R:`"),
    "text of another block": ("f:\n  p\ng():\n  q\n", "@@ f:\n-  q\n+  r\n", "under `@@ f:`"),
    "text above the anchor": ("p\nq\nr\n", "@@ r\n-p\n+s\n", "under `@@ r`"),
    "not at the end": ("p\nq\n", "@@\n p\n+r\n*** End of File\n", "at the end"),
    "overlap": ("p\nq\nr\n", "@@\n-p\n-q\n+x\n@@\n-q\n-r\n+y\n", "Two hunks change line 2"),
    "more lines than the file": ("p\n", "@@\n p\n q\n-r\n", "1\tp"),
    "another name in the context": ("def total(rows):\n  x\n", "@@\n def totals(rows):\n-  x\n+  y\n", "not found"),
    "only context": ("p\n", "@@\n p\n", "changes nothing"),
    "a line without a mark": ("p\nq\n", "@@\np\n-q\n", "Line 4 of the patch"),
}


@pytest.mark.parametrize(("content", "hunks", "result"), APPLIED.values(), ids=APPLIED)
def test_hunks_land_where_they_were_meant(content, hunks, result):
    assert patched(content, hunks) == result


@pytest.mark.parametrize(("content", "hunks", "said"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_hunk_is_refused_with_the_cause(content, hunks, said):
    with pytest.raises(EditError, match=said):
        patched(content, hunks)


ADD = envelope("*** Add File: new file.txt\n+p\n\n+q\n")


@pytest.mark.parametrize(
    "patch",
    [
        ADD,
        ADD.replace("\n", "\r\n"),
        f"\ufeff\n{ADD}\n\n",
        textwrap.indent(ADD, "  "),
        ADD.replace("new file.txt", '"new file.txt"'),
        ADD.replace("new file.txt", "`new file.txt`"),
        f"```diff\n{ADD}```",
        f"apply_patch <<'EOF'\n{ADD}EOF\n",
    ],
)
def test_wrapping_and_line_endings_do_not_matter(patch):
    (section,) = parse_patch(patch)
    assert (section.action, section.path, section.added_text) == ("add", "new file.txt", "p\n\nq\n")


def test_a_second_envelope_is_not_dropped():
    assert len(parse_patch(ADD + envelope("*** Delete File: p\n"))) == 2


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        (ADD.removesuffix("*** End Patch\n"), "truncated"),
        (ADD + "*** Begin Patch\n*** Add File: r\n+", "truncated"),
        (ADD + "*** Delete File: p\n", "follows"),
        ("--- a/p\n+++ b/p\n", "Begin Patch"),
        ("", "empty"),
        (envelope(""), "no file"),
        (envelope("*** Add File: p\nq\n"), "start with `\\+`"),
        (envelope("*** Add File:\n+q\n"), "path is missing"),
        (envelope("*** Move to: p\n"), "right after"),
        (envelope("*** Rename File: p\n"), "expected"),
    ],
)
def test_a_malformed_patch_is_refused(patch, said):
    with pytest.raises(EditError, match=said):
        parse_patch(patch)


LINES = st.lists(st.sampled_from(["p", "q", "  p", "", "p ", "-", "@@", "*** End Patch"]), min_size=1, max_size=12)


@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_the_patch_between_two_texts_turns_one_into_the_other(old, new, ending):
    assume(old != new)
    hunk = list(difflib.unified_diff(old, new, n=99, lineterm=""))[3:]
    assert patched(ending.join([*old, ""]), "\n".join(["@@", *hunk, ""])) == ending.join([*new, ""])


@given(st.integers(0, len(ADD) - 2))
def test_a_patch_that_is_cut_anywhere_is_refused(length):
    with pytest.raises(EditError):
        parse_patch(ADD[:length])


PIECES = ["*** Update File: f", "*** Move to: g", "*** End of File", "*** End Patch", "*** Begin Patch", "@@", "@@ p"]
PIECES += [
    "@@ (",
    " p",
    "-p",
    "+q",
    "-  q",
    " ",
    "",
    "-",
    "+",
    "\\ No newline",
    "*** Add File: h",
    "*** Delete File: f",
]


@settings(max_examples=600)
@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8),
    st.sampled_from([b"", b"p", b"p\r\n  q\n\np\n"]),
)
def test_fuzzed_patches_fail_only_with_a_message(lines, content):
    with contextlib.suppress(EditError):
        for section in parse_patch(envelope("\n".join(["*** Update File: f", *lines, ""]))):
            assert isinstance(apply_hunks("f", content, section.hunks).content, bytes)
