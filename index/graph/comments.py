"""Doc comments and test marks, read from the lines above a definition: far cheaper than a walk over its siblings."""

import re

from tree_sitter import Node

MAX_DOC_CHARACTERS = 400
_MAX_LINES = 60

_ATTRIBUTE = re.compile(rb"\s*(@(?!doc\b)\w|\#\[|\[\w.*\]\s*$|template\b)")
_LINE_COMMENT = re.compile(rb"\s*(?://+!?|\#+(?=\s|$)|--+)")
_BLOCK_START = re.compile(rb'\s*(?:/\*+!?|@doc\s+(?:~[sS])?"+)')
_MARKUP = re.compile(r'^\s*\*+(?!/)|\*+/\s*$|"+\s*$|</?summary>')
_TEST_MARK = re.compile(rb"\s*(\#\[(\w+::)*(rs)?test\b|@(Parameterized)?Test\b|\[(Test|TestMethod|Fact|Theory)\b)")


def comment_above(lines: list[bytes], row: int) -> str:
    """The comment that ends just above a row, attributes aside."""
    top = max(row - _MAX_LINES, 0)
    row -= 1
    while row >= top and _ATTRIBUTE.match(lines[row][:200]):
        row -= 1
    found: list[bytes] = []
    while row >= top and (mark := _LINE_COMMENT.match(lines[row][:200])):
        found.append(lines[row][mark.end() : MAX_DOC_CHARACTERS * 4])
        row -= 1
    if not found and row >= top and lines[row][-80:].rstrip().endswith((b"*/", b'"')):
        found = _block_ending_at(lines, row, top)
    return _tidy([_MARKUP.sub("", line.decode(errors="replace")) for line in reversed(found)]) if found else ""


def _block_ending_at(lines: list[bytes], row: int, top: int) -> list[bytes]:
    found: list[bytes] = []
    is_string = not lines[row].rstrip().endswith(b"*/")
    for above in range(row, top - 1, -1):
        line = lines[above][: MAX_DOC_CHARACTERS * 4]
        if mark := _BLOCK_START.match(line):
            return [*found, line[mark.end() :]]
        if b"/*" in line or (is_string and above == row and line.strip() != b'"""'):
            break
        found.append(line)
    return []


def docstring(definition: Node) -> str:
    body = definition.child_by_field_name("body")
    first = body.named_child(0) if body and body.named_child_count else None
    if first and first.type == "expression_statement":
        first = first.named_child(0)
    if not first or first.type != "string" or first.named_child_count < 3:
        return ""
    return _tidy([(first.named_child(1).text or b"")[: MAX_DOC_CHARACTERS * 4].decode(errors="replace")])


def is_marked_test(lines: list[bytes], row: int) -> bool:
    """Whether the function named on this row has an attribute such as `#[test]` or `@Test`."""
    while not _TEST_MARK.match(lines[row][:200]):
        row -= 1
        if row < 0 or not _ATTRIBUTE.match(lines[row][:200]):
            return False
    return True


def _tidy(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())[:MAX_DOC_CHARACTERS]
