"""The tools `open_review` and `review_comments`."""

import asyncio

from pydantic import Field

from agent.core.context import Context
from agent.core.tools import Arguments, tool
from agent.features.review.comments import changing_comments
from agent.features.review.reviewer import Reviewer
from agent.policy.needs import ReadPath
from agent.protocol.diffs import lines_of
from agent.protocol.events import OpenView
from agent.protocol.review import Comment, Review, quote_of
from common.errors import WtermError
from common.text import encodable


class OpenArguments(Arguments):
    base: str | None = Field(None, description="A branch to compare with, or `A...B`; empty for uncommitted changes")


@tool(
    kind="read",
    title=lambda arguments: f"Review {arguments.base or 'the changes'}",
    needs=lambda context, arguments: [ReadPath(context.root)],
)
async def open_review(context: Context, arguments: OpenArguments) -> str:
    """Show the user the working tree's or a branch's changes, with pinned comments, and get the diff."""
    reviewer = context.service(Reviewer)
    review = await reviewer.load(reviewer.base if arguments.base is None else arguments.base)
    if not review.changes.files:
        return f"{review.changes.title}: there are none. To review a branch, give the base that it left."
    context.emit(OpenView("review", {"root": str(context.root), "base": reviewer.base, "unasked": True}))
    if not reviewer.is_news(review):
        return "The review is open for the user. The changes are as you last saw them."
    return await asyncio.to_thread(reviewer.describe, review, context.output_limit * 4 // 5)


class NewComment(Arguments):
    path: str
    line: int = Field(ge=0, description="In the new text; 0 for the file")
    text: str = Field(min_length=1, max_length=4000)


class CommentArguments(Arguments):
    comments: list[NewComment] = Field([], max_length=100)
    remove: list[str] = Field([], description="Ids of your own")


@tool(kind="other", title=lambda arguments: f"Review comments ({len(arguments.comments)} new)")
async def review_comments(context: Context, arguments: CommentArguments) -> str:
    """Pin comments to lines of the changes under review. Returns all comments, the user's too."""
    reviewer = context.service(Reviewer)
    review = await reviewer.load(reviewer.base)
    pinned = [_pinned(context, review, comment) for comment in arguments.comments]
    with changing_comments(context.root) as comments:
        comments[:] = [one for one in comments if one.author != "agent" or one.id not in arguments.remove]
        known = {(one.path, one.line, one.text) for one in comments}
        comments += [one for one in pinned if (one.path, one.line, one.text) not in known]
    authors = {"agent": "you", "you": "the user"}
    listed = (f"[{one.id}] {one.path}:{one.line} by {authors[one.author]}: {one.text}" for one in comments)
    return "\n".join(listed) or "There are no comments."


def _pinned(context: Context, review: Review, comment: NewComment) -> Comment:
    files = {change.path: change for change in review.changes.files}
    change = files.get(str(context.root / comment.path)) or files.get(str(context.resolve(comment.path)))
    if not change:
        known = ", ".join(map(context.label, list(files)[:30])) or "none"
        raise WtermError(f"Nothing was pinned: {comment.path} is not among the changed files, which are: {known}.")
    lines = lines_of(change.after)
    if comment.line > len(lines):
        raise WtermError(f"Nothing was pinned: {comment.path} has {len(lines)} lines. Line 0 is the whole file.")
    quote = quote_of(lines[comment.line - 1]) if comment.line else ""
    return Comment(encodable(context.label(change.path)), comment.line, quote, "agent", comment.text)
