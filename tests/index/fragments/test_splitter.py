from hashlib import sha256
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.fragments.languages import language_of, parse
from index.fragments.splitter import MAX_BYTES, MAX_LINES, split, split_roughly
from tests.index.indexes import functions

# For each language: what opens the file, a definition's first line, one of its statements, its end, the file's end.
SHAPES = {
    "a.py": ("", "def f{}():", "    x = work(x)", "", ""),
    "a.js": ("", "function f{}() {{", "  x = work(x);", "}", ""),
    "a.ts": ("", "function f{}(): void {{", "  x = work(x);", "}", ""),
    "a.tsx": ("", "function F{}() {{", "  x = <b>{x}</b>;", "}", ""),
    "a.go": ("package a", "func f{}() {{", "\tx = work(x)", "}", ""),
    "a.rs": ("", "fn f{}() {{", "    x = work(x);", "}", ""),
    "a.c": ("", "void f{}(void) {{", "  x = work(x);", "}", ""),
    "a.cpp": ("namespace a {", "void f{}() {{", "  x = work(x);", "}", "}"),
    "A.java": ("class A {", "void f{}() {{", "  x = work(x);", "}", "}"),
    "A.cs": ("class A {", "void F{}() {{", "  x = Work(x);", "}", "}"),
    "a.rb": ("", "def f{}", "  x = work(x)", "end", ""),
    "a.php": ("<?php", "function f{}() {{", "  $x = w($x);", "}", ""),
    "a.kt": ("", "fun f{}() {{", "  x = work(x)", "}", ""),
    "a.swift": ("", "func f{}() {{", "  x = work(x)", "}", ""),
    "a.dart": ("", "void f{}() {{", "  x = work(x);", "}", ""),
    "a.lua": ("", "function f{}()", "  x = work(x)", "end", ""),
    "a.ex": ("defmodule A do", "def f{}(x) do", "  x = work(x)", "end", "end"),
    "a.sh": ("", "f{}() {{", '  x=$(w "$x")', "}", ""),
    "a.md": ("", "## Part {}", "Some words.", "", ""),
}


def fragments_of(source, path="a.py"):
    source = source.encode() if isinstance(source, str) else source
    language = language_of(path)
    return split(source, parse(language, source) if language else None)


def texts(source, path="a.py"):
    return [source.encode()[piece.start_byte : piece.end_byte].decode() for piece in fragments_of(source, path)]


@pytest.mark.parametrize("path", SHAPES)
def test_cuts_fall_between_definitions_even_where_blank_lines_do_not(path):
    opening, head, statement, end, closing = SHAPES[path]
    definitions = ["\n".join([head.format(n), *[statement] * 16, "", *[statement] * 16, end]).strip() for n in range(6)]
    found = texts("\n".join([opening, *definitions, closing]), path)
    assert len(found) == 6
    assert all(definition in text for definition, text in zip(definitions, found, strict=True))


def test_small_neighbours_share_a_fragment():
    assert len(fragments_of("".join(f"def f{n}():\n    return {n}\n\n" for n in range(10)))) == 1


def test_a_comment_stays_with_the_definition_below_it():
    source = functions(5).replace("def ", "# About it.\ndef ")
    assert [text.split("\n")[0] for text in texts(source)] == ["# About it."] * 5


@pytest.mark.parametrize("edited", range(12))
def test_editing_a_function_leaves_the_other_hashes_alone(edited):
    source = functions(12)
    before = fragments_of(source)
    after = fragments_of(
        source.replace(f"def step_{edited}(total):\n", f"def step_{edited}(total):\n" + "    a = 1\n" * 40)
    )
    assert {piece.hash for piece in before} - {piece.hash for piece in after} == {before[edited].hash}


@pytest.mark.parametrize("path", ["a.py", "a.txt"])
def test_a_new_first_line_does_not_ripple_through_merged_neighbours(path):
    source = "".join(f"setting_number_{n} = compute({n})\n" for n in range(600))
    before, after = fragments_of(source, path), fragments_of(f"first = {'1' * 80}\n{source}", path)
    assert len(before) > 30
    assert len({piece.hash for piece in before} - {piece.hash for piece in after}) <= 2


def test_crlf_and_a_bom_give_the_same_lines():
    source = functions(4) + "".join(f"value_{n} = {n}\n" for n in range(200))
    spans = [[piece[2:4] for piece in fragments_of(text)] for text in (source, "\ufeff" + source.replace("\n", "\r\n"))]
    assert spans[0] == spans[1]


def test_a_minified_line_is_cut_between_characters():
    source = "x='" + "한글😀" * 9000 + "';"
    assert "".join(texts(source, "a.js")) == source
    assert len(texts(source, "a.js")) > 7


def test_a_minified_line_is_cut_between_words_where_it_can_be():
    assert all(text.strip(";").replace("someName", "").strip(";") == "" for text in texts("someName;" * 5000, "a.js"))


def test_nesting_past_the_depth_limit_is_still_covered():
    source = "x = " + "[\n" * 5000 + "]\n" * 5000
    assert "\n".join(texts(source, "a.js")) == source.strip()


def test_many_equal_lines_make_fragments_of_ordinary_size():
    assert 500 <= len(fragments_of("a\n" * 100_000, "a.txt")) <= 1100


PIECES = [
    b"def f():",
    b"class A:",
    b"    x = 1",
    b"\n",
    b"\n",
    b"\r\n",
    b"(",
    b"}",
    b'"""',
    b"# note",
    b"\xff",
    b" " * 7000,
]


@settings(max_examples=80)
@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from([*PIECES, "말".encode() * 900]), max_size=5), st.integers(1, 12)), max_size=8
    ),
    st.sampled_from(["a.py", "a.rs", "a.txt", "draft"]),
)
def test_fragments_cover_all_the_text_within_their_limits(runs, path):
    source = b"".join(b"".join(pieces) * count for pieces, count in runs)
    found = split_roughly(source) if path == "draft" else fragments_of(source, path)
    contents = [source[piece.start_byte : piece.end_byte] for piece in found]
    assert b"".join(b"".join(contents).split()) == b"".join(source.split())
    assert all(first.end_byte <= second.start_byte for first, second in pairwise(found))
    for piece, content in zip(found, contents, strict=True):
        assert len(content) <= MAX_BYTES
        assert piece.hash == sha256(content).digest()
        assert piece.start_line == source.count(b"\n", 0, piece.start_byte) + 1
        assert piece.end_line - piece.start_line == content.count(b"\n") < MAX_LINES
        assert content.split(b"\n")[0].strip()
        assert content.split(b"\n")[-1].strip()
