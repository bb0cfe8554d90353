"""Code and diffs, highlighted."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rich.text import Text

from app.ui.common.rows import BAD, GOOD, QUIET, hanging, plain, totals, wrap
from app.ui.common.syntax import highlighted

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


def _pieces(code: str) -> Iterator[str]:
    """Cut where a lexer most likely starts afresh, so that a growing block has only its end lexed again."""
    piece: list[str] = []
    for line in code.split("\n"):
        if len(piece) >= 120 or (len(piece) >= 24 and not piece[-1] and line[:1].strip()):
            yield "\n".join(piece)
            piece = []
        piece.append(line)
    yield "\n".join(piece)


@lru_cache(maxsize=256)
def _piece_rows(piece: str, language: str, width: int) -> list[Text]:
    rows = []
    for line in highlighted(piece, language).split("\n", allow_blank=True):
        rows += hanging(Text("│ ", QUIET), line, width, Text("┆ ", QUIET))
    return rows


def code_rows(code: str, language: str, width: int) -> list[Text]:
    return [row for piece in _pieces(code) for row in _piece_rows(piece, language, width)]


def _diff_lines(diff: str) -> Iterator[tuple[str, int, str]]:
    """Each line's sign, number and text. The sign is "file" for a file's name and "gap" between hunks."""
    old = new = old_left = new_left = hunks = 0
    old_name = ""
    for line in diff.split("\n"):
        sign, text = line[:1], line[1:].removesuffix("\r")
        if (old_left > 0 or new_left > 0) and sign in ("+", "-", " "):
            yield sign, old if sign == "-" else new, text
            old, old_left = old + (sign != "+"), old_left - (sign != "+")
            new, new_left = new + (sign != "-"), new_left - (sign != "-")
        elif hunk := _HUNK.match(line):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            if hunks:
                yield "gap", 0, ""
            hunks += 1
        elif line.startswith("--- "):
            old_name = line[4:].removeprefix("a/")
        elif line.startswith("+++ "):
            hunks = 0
            yield "file", 0, f"{old_name} (deleted)" if line[4:] == "/dev/null" else line[4:].removeprefix("b/")
        elif line.startswith(("Binary ", "rename ")):
            yield "file", 0, line


def diff_totals(diff: str) -> Text:
    signs = [sign for sign, _, _ in _diff_lines(diff)]
    return totals(signs.count("+"), signs.count("-"))


def diff_rows(diff: str, width: int) -> Iterator[Text]:
    """A unified diff, with line numbers."""
    return _numbered(list(_diff_lines(diff)), width)


def changed_rows(diff: str, width: int, title: str) -> Iterator[Text]:
    """Only the lines that changed, without the indentation that they share. A lone file is named only once."""
    lines = [(sign, number, text.expandtabs(4)) for sign, number, text in _diff_lines(diff) if sign not in (" ", "gap")]
    names = [text for sign, _, text in lines if sign == "file"]
    if len(names) == 1 and names[0] in title:
        lines = [line for line in lines if line[0] != "file"]
    indents = (len(text) - len(text.lstrip(" ")) for sign, _, text in lines if sign != "file" and text.strip())
    shared = min(indents, default=0)
    return _numbered([(sign, number, text if sign == "file" else text[shared:]) for sign, number, text in lines], width)


def _numbered(lines: list[tuple[str, int, str]], width: int) -> Iterator[Text]:
    digits = len(str(max((number for _, number, _ in lines), default=0)))
    for sign, number, text in lines:
        if sign == "gap":
            yield Text(f"{'⋮':>{digits}}", QUIET)
        elif sign == "file":
            yield from wrap(plain(text, "bold"), width)
        else:
            mark, style = {"+": ("+", GOOD), "-": ("−", BAD)}.get(sign, (" ", QUIET))
            gutter = Text.assemble((f"{number:>{digits}} ", QUIET), (f"{mark} ", style))
            yield from hanging(gutter, plain(text[:2000], style), width)
