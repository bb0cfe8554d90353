"""A document with a checklist is a plan."""

import re
from itertools import pairwise

from markdown_it import MarkdownIt

from agent.protocol.documents import Document
from agent.protocol.events import Plan, PlanStep

_BLOCKS = MarkdownIt("commonmark").disable("inline")
_BOX = re.compile(r"\[([ xX])\]\s+(.+)", re.DOTALL)


def plan_of(document: Document) -> Plan:
    """It has no steps if the document has no checklist."""
    tokens = [token for token in _BLOCKS.parse(document.text) if token.type != "paragraph_open"]
    titles = (text.content for opening, text in pairwise(tokens) if opening.type == "heading_open")
    boxes = (_BOX.match(text.content) for opening, text in pairwise(tokens) if opening.type == "list_item_open")
    steps = tuple(PlanStep(" ".join(box[2].split()), box[1] != " ") for box in boxes if box)
    return Plan(next(titles, document.name), steps)


def progress(plan: Plan) -> str:
    return f"{sum(step.done for step in plan.steps)} of {len(plan.steps)} done" if plan.steps else ""
