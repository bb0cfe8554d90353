"""The model's side of a review: which changes it is looking at, and what it may read of them."""

import asyncio
import re
from pathlib import Path

from agent.changes.report import masked_diff
from agent.core.context import Context
from agent.features.review.changes import changes_to_review
from agent.protocol.changes import FileChange
from agent.protocol.diffs import is_binary, line_counts, remarks
from agent.protocol.review import Review
from common.secret_files import is_secret


class Reviewer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.base = ""
        self._shown = 0

    async def load(self, base: str) -> Review:
        review = await asyncio.to_thread(changes_to_review, self._context.root, base)
        self.base = base
        return review

    def is_news(self, review: Review) -> bool:
        return hash(review) != self._shown

    def describe(self, review: Review, room: int) -> str:
        """Each file's diff with the new line numbers, as far as they fit, and the names of the rest."""
        self._shown = hash(review)
        said, unread = [f"{review.changes.title}. The numbers are those of the new text."], []
        for change in review.changes.files:
            heading, body = self._heading(change), self._body(change)
            if len(heading) + len(body) > room:
                unread.append(heading)
            else:
                said.append(f"{heading}\n{body}".rstrip("\n"))
                room -= len(said[-1])
        left_out = ["These did not fit; read them yourself:\n" + "\n".join(unread)] if unread else []
        return "\n\n".join(said + left_out)

    def _heading(self, change: FileChange) -> str:
        label = self._context.label
        fate = "deleted" if change.after is None else "new" if change.before is None else ""
        origin = change.moved_from and f"renamed from {label(change.moved_from)}"
        facts = ("+{} -{}".format(*line_counts(change)), fate, origin, *remarks(change))
        return f"## {label(change.path)} ({', '.join(filter(None, facts))})"

    def _body(self, change: FileChange) -> str:
        if any(is_secret(Path(path)) for path in (change.source, change.path)):
            return "It may hold secrets, so only the user sees it."
        if is_binary(change.before) or is_binary(change.after):
            return ""
        number, numbered = 0, []
        for line in masked_diff(change.before, change.after):
            if hunk := re.match(r"@@ \S+ \+(\d+)", line):
                number = int(hunk[1])
                numbered.append("@@")
            else:
                counts = line[0] in " +"
                numbered.append(f"{number if counts else ''}\t" + line.rstrip("\r\n"))
                number += counts
        return "\n".join(numbered)
