"""The rows above the prompt: what holds the turn up, the plan, the child agents, and what waits to be sent."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.text import Text

from agent.protocol.events import Plan, Suggestion
from app.ui.common.format import duration
from app.ui.common.rows import ACCENT, BAD, GOOD, QUIET, WARNING, clickable, clip, hanging, key_hint, one_line, spread
from app.ui.conversation.session import AgentSession
from app.ui.conversation.transcript import Transcript, child_state
from app.ui.panel.status import URGENT, project_name
from common.text import counted


def holdups(session: AgentSession, waiting: Sequence[str], width: int) -> list[Text]:
    """What the turn is waiting for."""
    if waiting:
        others = f" (+{len(waiting) - 1})" if waiting[1:] else ""
        return hanging(Text("◆ ", WARNING), one_line(f"{waiting[0]}{others}", f"bold {WARNING}"), width)[:2]
    if retry := session.transcript.retry:
        left = math.ceil(session.transcript.retry_at - time.monotonic())
        when = f"Retry {retry.attempt}" + (f" in {duration(left)}" if left > 0 else "")
        text = Text.assemble((f"{when}: ", WARNING), one_line(retry.reason, QUIET))
        return hanging(Text("↻ ", WARNING), text, width)[:3]
    return []


def plan_rows(plan: Plan | None, width: int, most: int) -> list[Text]:
    """The count, and the steps from the one that is under way."""
    if not plan or not plan.steps:
        return []
    done = sum(step.done for step in plan.steps)
    filled = 8 * done // len(plan.steps)
    bar = Text.assemble(("━" * filled, GOOD), ("━" * (8 - filled), QUIET), f" {done}/{len(plan.steps)}")
    to_do = [step for step in plan.steps if not step.done][:most]
    steps = [clip(one_line(f"○ {step.text}", QUIET if number else ""), width) for number, step in enumerate(to_do)]
    return [spread(one_line(plan.title or "Plan", "bold"), bar, width), *steps]


def tree_rows(transcript: Transcript, width: int, most: int) -> list[Text]:
    """The child agents, while any of them is at work."""
    children = list(transcript.walk())[1:]
    if all(child.ended for _, child in children):
        return []
    children = [(path, child) for path, child in children if len(children) <= most or not child.ended]
    rows = [spread(Text(counted(len(children), "child agent"), "bold"), Text("/children", QUIET), width)]
    for path, child in children[:most]:
        mark, doing = child_state(child)
        row = Text.assemble("  " * (len(path) - 1), mark, one_line(path[-1]), "  ", one_line(doing, QUIET))
        rows.append(clickable(clip(row, width), f"/children {'/'.join(path)}"))
    return rows


def offers(session: AgentSession, elsewhere: Path | None, attached: Sequence[str], width: int) -> Iterator[Text]:
    """What is on, what waits to be sent, and what one key would do."""
    for indicator in session.indicators.values():
        text = one_line(f"● {indicator.text}", f"bold {BAD}" if indicator.name == URGENT else WARNING)
        yield spread(text, key_hint("ctrl+x", "ends") if indicator.stop_command else Text(), width)
    if session.has_plan:
        yield clickable(spread(Text("Plan ready", f"bold {GOOD}"), key_hint("enter", "approve and go"), width), "/go")
    if elsewhere:
        text = one_line(f"Pane is in {project_name(elsewhere)}", WARNING)
        yield clickable(spread(text, key_hint("ctrl+s", "switches"), width), "/switch")
    for prompt in session.queued[:3]:
        yield spread(one_line(f"↳ {prompt.text}"), Text("queued", QUIET), width)
    if session.queued[3:]:
        yield Text(f"  and {len(session.queued) - 3} more", QUIET)
    for label in attached[-4:]:
        yield clip(one_line(f"+ {label}", "cyan"), width)


def suggestion_rows(suggestion: Suggestion | None, width: int) -> list[Text]:
    if not suggestion:
        return []
    label = "New conversation: " if suggestion.fresh_conversation else ""
    text = clip(Text.assemble((label, QUIET), one_line(suggestion.prompt, "italic")), 2 * width)
    return hanging(Text("→ ", ACCENT), Text.assemble(text, "  ", key_hint("tab", "takes it")), width)
