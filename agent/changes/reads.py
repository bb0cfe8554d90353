"""What one call shows a model of a file. `seen.py` adds these up."""

import hashlib
import re
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from agent.changes.disk import current_bytes
from agent.changes.text.text_file import TextFile, as_read
from agent.model.entries import Sight
from agent.policy.places import real_path
from agent.protocol.changes import EditError, FileChange
from agent.protocol.diffs import differences
from common.text import encodable

_MAX_WORDS = 100
_MAX_PRINTED_BYTES = 1_000_000
_LINE_NUMBER = re.compile(r"^ *(\d+)\t", re.MULTILINE)
_WORD = re.compile(r"""'([^']+)'|"([^"]+)"|([^\s;|&<>()'"]+)""")


def version_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def checksum(line: str) -> int:
    return zlib.crc32(as_read(line).encode())


def same_rows(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The place on either side of each line that stays."""
    at_old = at_new = 0
    for run in differences(old, new):
        yield from zip(range(at_old, run.old.start), range(at_new, run.new.start), strict=True)
        at_old, at_new = run.old.stop, run.new.stop
    yield from zip(range(at_old, len(old)), range(at_new, len(new)), strict=True)


def text_lines(content: bytes | None) -> list[str]:
    """There are none in what is not text."""
    try:
        return TextFile("", content or b"").lines
    except EditError:
        return []


def sight_of_listing(path: Path, content: bytes, listing: str) -> Sight:
    """Of the lines whose numbers a listing has."""
    lines = text_lines(content)
    rows = (int(number) - 1 for number in _LINE_NUMBER.findall(listing))
    return Sight(str(path), version_of(content), {row: checksum(lines[row]) for row in rows if row < len(lines)})


def sights_of_output(command: str, cwd: Path, output: str) -> Iterator[Sight]:
    """Of the files that a command names and has printed lines of, as `cat` and `head` do."""
    printed = _LINE_NUMBER.sub("", output).split("\n"), output.split("\n")
    for word in dict.fromkeys("".join(groups) for groups in _WORD.findall(command)[:_MAX_WORDS]):
        with suppress(OSError, ValueError, EditError):
            path = real_path(cwd, word)
            if path.is_file() and path.stat().st_size <= _MAX_PRINTED_BYTES:
                lines = text_lines(content := current_bytes(path) or b"")
                shown = {row: lines[row] for form in printed for row, _ in same_rows(lines, form)}
                if any(re.search(r"\w", line) for line in shown.values()):
                    yield Sight(str(path), version_of(content), {row: checksum(line) for row, line in shown.items()})


def sight_of_change(change: FileChange) -> Sight:
    new = text_lines(change.after)
    runs = differences(text_lines(change.before), new)
    return Sight(
        change.path,
        version_of(change.after or b""),
        {row: checksum(new[row]) for run in runs for row in run.new},
        change.source,
        "" if change.before is None else version_of(change.before),
        tuple((run.old.start, run.old.stop, run.new.start, run.new.stop) for run in runs),
    )


def delivered(sights: Iterable[Sight], text: str) -> tuple[Sight, ...]:
    """Fit to be stored, and without the lines that were cut or masked on their way into the model's text."""
    if not (sights := [replace(one, path=encodable(one.path), source=encodable(one.source)) for one in sights]):
        return ()
    whole = {checksum(line) for form in (text, _LINE_NUMBER.sub("", text)) for line in form.split("\n")}
    return tuple(
        one if one.source else replace(one, lines={row: line for row, line in one.lines.items() if line in whole})
        for one in sights
    )
