"""What a model knows of each file, so that no write of its takes back a change that it has not seen.

The record is in the conversation's entries, so it is resumed, forked, rewound and compacted with them.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent.changes.reads import checksum, delivered, same_rows, text_lines, version_of
from agent.changes.text.transfer import Quotation
from agent.core.conversations.conversation import Conversation
from agent.model.entries import AssistantEntry, Entry, ResultEntry, Sight, UserEntry
from agent.model.messages import live_entries
from agent.protocol.changes import EditError
from common.text import encodable


@dataclass
class _Version:
    """One content of a file, and the lines of it that are known."""

    name: str
    lines: dict[int, int] = field(default_factory=dict)
    was_read: bool = False


class Seen:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._unstored: list[Sight] = []

    def note(self, sights: Iterable[Sight], text: str) -> None:
        """Take a result that no entry will hold, as where there is no model."""
        self._unstored += delivered(sights, text)

    def check_replacement(self, path: Path, name: str, content: bytes) -> None:
        """Raises unless all of this content is known. A caller who is no model may also not have looked at all."""
        entries = self._conversation.entries
        versions = self._versions(path, live_entries(entries))
        latest = versions[-1] if versions else _Version(version_of(content))
        if not content:
            return
        if latest.name != version_of(content) or (len(versions) > 1 and not latest.was_read):
            raise EditError(
                f"{name} has changed since you last saw it, and replacing it would lose that. "
                "Read it again, or use edit."
            )
        has_model = any(isinstance(entry, AssistantEntry) for entry in entries)
        if not (has_model or latest.was_read):
            return
        if not latest.was_read:
            raise EditError(f"You have not read {name} as it is now, so you cannot replace it. Read it, or use edit.")
        if unread := [row + 1 for row in range(len(text_lines(content))) if row not in latest.lines]:
            which = f"line {unread[0]}" + (f" and {len(unread) - 1:,} more" if unread[1:] else "")
            raise EditError(
                f"You have not read all of {name}, and replacing it would lose {which}. Read the rest, or use edit. "
                "A line that was cut short or masked does not count as read."
            )

    def check_loose_matches(self, path: Path, name: str, content: bytes, quotations: Sequence[Quotation]) -> None:
        """Raises where a quotation may differ from the file because the file has changed, and not by a slip."""
        versions = self._versions(path, self._conversation.entries) if quotations else []
        if all(version.name == version_of(content) for version in versions):
            return
        now = [checksum(line) for line in text_lines(content)]
        known: set[int] = set()
        gone: set[int] = set()
        for version in reversed(versions):
            then = [line for _, line in sorted(version.lines.items())]
            is_now = version.name == version_of(content)
            kept = dict(enumerate(sorted(version.lines)) if is_now else same_rows(then, now))
            known.update(kept.values())
            gone.update(line for at, line in enumerate(then) if at not in kept)
            if len(known) == len(now):
                break
        for rows, lines in quotations:
            # Quoting a line that is gone means another place than the one that was found.
            misquoted = set(map(checksum, lines)) - {now[row] for row in rows}
            if misquoted & gone or not known.issuperset(rows):
                raise EditError(
                    f"{name} has changed since you last saw it, and does not have the text as you quote it. The "
                    f"nearest is at line {rows.start + 1}. Read that part again, and keep what has changed."
                )

    def _versions(self, path: Path, entries: Sequence[Entry]) -> list[_Version]:
        """Oldest first. Each new one is due to a change that was not the model's own."""
        # What a response has read cannot have guided its other calls.
        answered = max((at for at, entry in enumerate(entries) if isinstance(entry, AssistantEntry)), default=0)
        stored = (
            sight
            for at, entry in enumerate(entries)
            if isinstance(entry, UserEntry | ResultEntry)
            for sight in entry.sights
            if at < answered or sight.source
        )
        files: dict[str, list[_Version]] = {}
        for sight in (*stored, *self._unstored):
            if sight.source and not sight.before:  # it wrote every line
                files[sight.path] = [_Version(sight.version, dict(sight.lines), was_read=True)]
                continue
            versions = files[sight.path] = files.pop(sight.source or sight.path, [])
            if not versions or versions[-1].name != (sight.before or sight.version):
                versions.append(_Version(sight.version))
            latest = versions[-1]
            latest.name, latest.was_read = sight.version, latest.was_read or not sight.source
            latest.lines = _after_change(latest.lines, sight) if sight.source else latest.lines | sight.lines
        return files.get(encodable(str(path)), [])


def _after_change(known: dict[int, int], change: Sight) -> dict[int, int]:
    """A line that was unknown stays so, since an edit may have changed only a word of it."""
    starts, lines = [run[0] for run in change.runs], {}
    for row, line in known.items():
        at = bisect_right(starts, row)
        _, old_stop, _, new_stop = change.runs[at - 1] if at else (0, 0, 0, 0)
        if row >= old_stop:
            lines[row - old_stop + new_stop] = line
    for old_start, old_stop, new_start, new_stop in change.runs:
        if all(row in known for row in range(old_start, old_stop)):
            lines |= {row: change.lines[row] for row in range(new_start, new_stop)}
    return lines
