"""The three-way merge of one file: its content, its mode, and whether it is there."""

from agent.changes.disk import FileState
from agent.protocol.diffs import differences, is_binary, split_lines


class Conflict(Exception):
    """Its text says why the file is left as it is."""


def merged(base: FileState | None, now: FileState | None, wanted: FileState | None) -> FileState | None:
    """The file as it is now, with the change from `base` to `wanted` made in it."""
    if now in (base, wanted):
        return wanted
    if now is None:
        raise Conflict("it has been deleted since")
    if base is None or wanted is None:
        if (kept := wanted or base) and kept.content == now.content:
            return wanted and now
        raise Conflict("it has been changed since" if base else "another file has taken its place")
    mode = wanted.mode if now.mode == base.mode else now.mode
    if wanted.content in (base.content, now.content):
        return FileState(now.content, mode)
    if now.content == base.content:
        return FileState(wanted.content, mode)
    if any(state.is_link or is_binary(state.content) for state in (now, wanted, base)):
        raise Conflict("it has been changed since")
    return FileState(_merged_lines(base.content, now.content, wanted.content), mode)


def _merged_lines(base: bytes, *sides: bytes) -> bytes:
    """Both sides' changes to the base, provided that they touch different lines."""
    base_lines = split_lines(base)
    changes = {
        (run.old.start, run.old.stop, b"".join(lines[run.new.start : run.new.stop]))
        for lines in map(split_lines, sides)
        for run in differences(base_lines, lines)
    }
    pieces, last = [], (-1, 0)
    for start, stop, text in sorted(changes):
        if start < last[1] or (start, stop) == last:
            raise Conflict(f"the same lines have been changed since, near line {start + 1}")
        pieces += [*base_lines[last[1] : start], text]
        last = (start, stop)
    pieces = [piece for piece in pieces + base_lines[last[1] :] if piece]
    if not all(piece.endswith(b"\n") for piece in pieces[:-1]):
        raise Conflict("its last line has been changed since")
    return b"".join(pieces)
