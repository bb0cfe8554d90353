"""Takes one change back out of a file that somebody may have changed again."""

from agent.edits.diffs import differences, is_binary, split_lines
from agent.edits.disk import FileState


class Conflict(Exception):
    """Its text says why the file is left as it is."""


def without_change(now: FileState | None, before: FileState | None, after: FileState | None) -> FileState | None:
    if now in (before, after):
        return before
    if now is None:
        raise Conflict("it has been deleted since")
    if before is None or after is None:
        if (kept := before or after) and kept.content == now.content:
            return before and now
        raise Conflict("it has been changed since" if after else "another file has taken its place")
    mode = before.mode if now.mode == after.mode else now.mode
    if before.content in (after.content, now.content):
        return FileState(now.content, mode)
    if now.content == after.content:
        return FileState(before.content, mode)
    if any(state.is_link or is_binary(state.content) for state in (now, before, after)):
        raise Conflict("it has been changed since")
    return FileState(_merged(after.content, now.content, before.content), mode)


def _merged(base: bytes, *sides: bytes) -> bytes:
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
