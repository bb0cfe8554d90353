"""The model's side of a review: `/review`, and the tools `open_review` and `review_comments`."""

import asyncio
import re
from pathlib import Path

from pydantic import Field

from agent.changes.files import ProjectFiles
from agent.changes.outcome import masked_diff
from agent.core.context import Context
from agent.core.feature import Feature, command
from agent.core.tools import Arguments, tool
from agent.features.review.changes import changes_to_review
from agent.features.review.comments import changing_comments
from agent.policy.permissions import ReadPath
from agent.protocol.changes import FileChange
from agent.protocol.diffs import is_binary, line_counts, lines_of, remarks
from agent.protocol.events import OpenView
from agent.protocol.prompts import Attachment, Prompt
from agent.protocol.review import Comment, Review, quote_of
from common.errors import WtermError
from common.secret_files import is_secret
from common.text import encodable


class OpenArguments(Arguments):
    base: str | None = Field(None, description="A branch to compare with, or `A...B`; empty for uncommitted changes")


class NewComment(Arguments):
    path: str
    line: int = Field(ge=0, description="In the new text; 0 for the file")
    text: str = Field(min_length=1, max_length=4000)


class CommentArguments(Arguments):
    comments: list[NewComment] = Field([], max_length=100)
    remove: list[str] = Field([], description="Ids of your own")


_REQUEST = """Review the attached changes as a careful colleague would. Change nothing.
Read the code around them where you need it. Look for bugs, unhandled cases, security faults, broken callers and \
missing tests; leave out praise and matters of taste. Report only what you have checked.
Pin each finding to its line with one call of review_comments, saying what goes wrong and how to fix it. Then call \
open_review, and end with a verdict of a sentence or two. The user will send back the comments that they want fixed."""


class CodeReview(Feature):
    def __init__(self, context: Context, files: ProjectFiles) -> None:
        self._context = context
        self._files = files
        self._base = ""
        self._shown = 0  # a hash of the review that the model last read

    @command("review")
    async def review(self, base: str) -> str | Prompt:
        """Have the agent review uncommitted changes, or all since a branch: /review [BASE]"""
        found = await self._load(base.strip())
        if not found.changes.files:
            return f"{found.changes.title}: there are none. To review a branch, name its base, as in /review main."
        with changing_comments(self._context.root) as comments:  # this round replaces the agent's last one
            comments[:] = [comment for comment in comments if comment.author != "agent"]
        diff = await asyncio.to_thread(self._describe, found, self._context.output_limit * 4 // 5)
        return Prompt(_REQUEST, (Attachment(found.changes.title, diff),))

    @tool(
        kind="read",
        title=lambda arguments: f"Review {arguments.base or 'the changes'}",
        permissions=lambda self, arguments: [ReadPath(self._context.root)],
    )
    async def open_review(self, arguments: OpenArguments) -> str:
        """Show the user the working tree's or a branch's changes, with pinned comments, and get the diff."""
        review = await self._load(self._base if arguments.base is None else arguments.base)
        if not review.changes.files:
            return f"{review.changes.title}: there are none. To review a branch, give the base that it left."
        self._context.emit(OpenView("review", {"root": str(self._context.root), "base": self._base, "unasked": True}))
        if self._context.draft:
            self._context.reminders.append("That review is of the real working tree, without the draft's changes.")
        if hash(review) == self._shown:
            return "The review is open for the user. The changes are as you last saw them."
        return await asyncio.to_thread(self._describe, review, self._context.output_limit * 4 // 5)

    @tool(kind="other", title=lambda arguments: f"Review comments ({len(arguments.comments)} new)")
    async def review_comments(self, arguments: CommentArguments) -> str:
        """Pin comments to lines of the changes under review. Returns all comments, the user's too."""
        review = await self._load(self._base)
        pinned = [self._pinned(review, comment) for comment in arguments.comments]
        with changing_comments(self._context.root) as comments:
            comments[:] = [one for one in comments if one.author != "agent" or one.id not in arguments.remove]
            known = {(one.path, one.line, one.text) for one in comments}
            comments += [one for one in pinned if (one.path, one.line, one.text) not in known]
        authors = {"agent": "you", "you": "the user"}
        listed = (f"[{one.id}] {one.path}:{one.line} by {authors[one.author]}: {one.text}" for one in comments)
        return "\n".join(listed) or "There are no comments."

    def _pinned(self, review: Review, comment: NewComment) -> Comment:
        files = {change.path: change for change in review.changes.files}
        change = files.get(str(self._context.root / comment.path)) or files.get(str(self._files.resolve(comment.path)))
        if not change:
            known = ", ".join(map(self._files.label, list(files)[:30])) or "none"
            raise WtermError(f"Nothing was pinned: {comment.path} is not among the changed files, which are: {known}.")
        lines = lines_of(change.after)
        if comment.line > len(lines):
            raise WtermError(f"Nothing was pinned: {comment.path} has {len(lines)} lines. Line 0 is the whole file.")
        quote = quote_of(lines[comment.line - 1]) if comment.line else ""
        return Comment(encodable(self._files.label(change.path)), comment.line, quote, "agent", comment.text)

    async def _load(self, base: str) -> Review:
        review = await asyncio.to_thread(changes_to_review, self._files, base)
        self._base = base
        return review

    def _describe(self, review: Review, room: int) -> str:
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
        label = self._files.label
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

    tools = (open_review, review_comments)
    commands = (review,)
