"""Finds renames among deletions and new files. Git sees one only once it is staged, and an overlay never."""

from msgspec.structs import replace

from agent.protocol.changes import FileChange
from agent.protocol.diffs import split_lines

_MAX_RENAME_PAIRS = 20_000


def with_renames(files: list[FileChange]) -> list[FileChange]:
    """A pair is one if it has the same bytes, or most of the same lines."""
    gone = {one.path: one for one in files if one.after is None and one.before}
    new = {one.path: one for one in files if one.before is None and one.after}
    by_content = {one.before: one for one in gone.values()}
    pairs = [(2.0, by_content[one.after].path, one.path) for one in new.values() if one.after in by_content]
    if len(gone) * len(new) <= _MAX_RENAME_PAIRS:
        lines = {path: set(split_lines(one.before or one.after or b"")) for path, one in (gone | new).items()}
        pairs += [(len(lines[a] & lines[b]) / max(len(lines[a]), len(lines[b])), a, b) for a in gone for b in new]
    result = {one.path: one for one in files}
    for likeness, source, path in sorted(pairs, reverse=True):
        if likeness >= 0.5 and source in result and not result[path].moved_from:
            old = result.pop(source)
            result[path] = replace(new[path], before=old.before, moved_from=source, mode_before=old.mode_before)
    return list(result.values())
