"""`/review`."""

import asyncio

from agent.core.commands import command
from agent.core.context import Context
from agent.features.review.comments import changing_comments
from agent.features.review.reviewer import Reviewer
from agent.protocol.prompts import Attachment, Prompt

_REQUEST = """Review the attached changes as a careful colleague would. Change nothing.
Read the code around them where you need it. Look for bugs, unhandled cases, security faults, broken callers and \
missing tests; leave out praise and matters of taste. Report only what you have checked.
Pin each finding to its line with one call of review_comments, saying what goes wrong and how to mend it. Then call \
open_review, and end with a verdict of a sentence or two. The user will send back the comments that they want fixed."""


@command("review")
async def review(context: Context, base: str) -> str | Prompt:
    """Have the agent review uncommitted changes, or all since a branch: /review [BASE]"""
    reviewer = context.service(Reviewer)
    found = await reviewer.load(base.strip())
    if not found.changes.files:
        return f"{found.changes.title}: there are none. To review a branch, name its base, as in /review main."
    with changing_comments(context.root) as comments:  # this round replaces the agent's last one
        comments[:] = [comment for comment in comments if comment.author != "agent"]
    diff = await asyncio.to_thread(reviewer.describe, found, context.output_limit * 4 // 5)
    return Prompt(_REQUEST, (Attachment(found.changes.title, diff),))
