"""Reads a V4A patch."""

import re
from dataclasses import dataclass, field
from typing import Literal

from agent.protocol.changes import EditError

_BEGIN, _END, _END_OF_FILE = "*** begin patch", "*** end patch", "*** end of file"
_HEADER = re.compile(r"\*\*\* *(add file|delete file|update file|move to) *:(.*)", re.IGNORECASE)
# What models put around a patch: a code fence, or the here-document of a shell command.
_WRAPPING = re.compile(r"""\s*(```\w*|(apply_?patch\s*)?(<<-?\s*['"]?\w+['"]?)?|[A-Z_]+)\s*""")
_QUOTED = re.compile(r"""^(["'`])(.+)\1$""")
_FILE_NAMES = re.compile(r"--- (?:a/)?(.+)\n\+\+\+ (?:b/)?\1")  # as in a unified diff
_LINE_NUMBERS = re.compile(r"^-\d+(,\d+)? \+\d+(,\d+)?( @@|$)")  # likewise


@dataclass
class Hunk:
    anchors: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # each starts with " ", "-" or "+"
    at_end: bool = False


@dataclass
class Section:
    action: Literal["add", "delete", "update"]
    path: str
    move_to: str = ""
    hunks: list[Hunk] = field(default_factory=list)

    @property
    def added_text(self) -> str:
        return "".join(line[1:] + "\n" for hunk in self.hunks for line in hunk.lines)


def parse_patch(patch: str) -> list[Section]:
    sections: list[Section] = []
    blanks = 0  # bare empty lines are content between a hunk's lines, and only layout after them
    for number, line in _body(patch):
        if not line:
            blanks += 1
            continue
        try:
            _take(sections, line, blanks)
        except EditError as error:
            raise EditError(f"Line {number} of the patch, {line[:80]!r}: {error}") from None
        blanks = 0
    if not sections:
        raise EditError("The patch names no file, so it changes nothing.")
    for section in sections:
        if section.hunks and section.hunks[-1].anchors and not section.hunks[-1].lines:
            raise EditError(f"The last hunk for {section.path} has an `@@` line and nothing after it.")
        section.hunks = [hunk for hunk in section.hunks if hunk.lines]
        changes_lines = any(line[0] != " " for hunk in section.hunks for line in hunk.lines)
        if section.action == "update" and not section.move_to and not changes_lines:
            raise EditError(f"The update of {section.path} has no `+` or `-` line, so it changes nothing.")
    return sections


def _body(patch: str) -> list[tuple[int, str]]:
    """The numbered lines inside the envelope, or inside several."""
    body, inside, begun = [], False, False
    lines = patch.removeprefix("\ufeff").split("\n")
    margin = next((line[: line.index("*")] for line in lines if line.strip().lower() == _BEGIN), "")
    if all(line.startswith(margin) or not line.strip() for line in lines):  # the whole patch is indented
        lines = [line[len(margin) :] for line in lines]
    in_crlf = lines[0].endswith("\r")
    for number, line in enumerate(lines, 1):
        marker = line.rstrip().lower().removesuffix(" ***")
        if not inside and marker.lstrip() == _BEGIN:
            inside = begun = True
        elif inside and marker == _END:
            inside = False
        elif inside:
            body.append((number, line.removesuffix("\r") if in_crlf or not line.startswith("+") else line))
        elif not _WRAPPING.fullmatch(line.strip()[:200]):
            where = "follows `*** End Patch`" if begun else "comes before `*** Begin Patch`, which must be first"
            raise EditError(f"Line {number} of the patch, {line[:80]!r}, {where}.")
    if not begun:
        raise EditError("The patch is empty. It must start with `*** Begin Patch`.")
    if inside:
        raise EditError(
            f"The patch is truncated: it stops at line {len(lines)} without `*** End Patch`. "
            "Send it whole, or as several smaller patches."
        )
    return body


def _take(sections: list[Section], line: str, blanks: int) -> None:
    if header := _HEADER.fullmatch(line):
        return _take_header(sections, header[1].lower(), _QUOTED.sub(r"\2", header[2].strip()))
    if not sections:
        raise EditError("expected `*** Add File: `, `*** Update File: ` or `*** Delete File: ` and a path.")
    section = sections[-1]
    if section.action == "delete":
        raise EditError("nothing may follow `*** Delete File`.")
    if not section.hunks:
        section.hunks.append(Hunk())
    hunk = section.hunks[-1]
    if line.rstrip().lower() == _END_OF_FILE:
        hunk.at_end = True
    elif section.action == "add":
        if not line.startswith("+"):
            raise EditError("every line of a new file must start with `+`.")
        hunk.lines += ["+"] * (blanks if hunk.lines else 0) + [line]
    elif line.startswith("@@"):
        if len(hunk.lines) == 2 and _FILE_NAMES.fullmatch("\n".join(hunk.lines)):
            hunk.lines.clear()
        if hunk.lines:
            section.hunks.append(hunk := Hunk())
        anchor = _LINE_NUMBERS.sub("", line[2:].strip()).strip()
        if anchor.strip("@. "):
            hunk.anchors.append(anchor.removesuffix(" @@"))
    elif line[0] in " -+" and not hunk.at_end:
        hunk.lines += [" "] * (blanks if hunk.lines else 0) + [line.removesuffix("\r")]
    elif not line.startswith("\\ No newline"):
        raise EditError("expected `@@`, a file's header, or a line of a hunk, which starts with a space, `-` or `+`.")
    return None


def _take_header(sections: list[Section], kind: str, path: str) -> None:
    if not path:
        raise EditError("the path is missing.")
    if kind != "move to":
        sections.append(Section("add" if kind == "add file" else "delete" if kind == "delete file" else "update", path))
    elif sections and sections[-1].action == "update" and not sections[-1].move_to:
        sections[-1].move_to = path
    else:
        raise EditError("`*** Move to` belongs right after `*** Update File`.")
