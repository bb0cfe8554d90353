"""The rows around the transcript and the prompt, each a function of how things stand."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.text import Text

from agent.events import Plan, Usage
from agent.policy.settings import Mode
from app.ui.common.rows import (
    ACCENT,
    BAD,
    GOOD,
    QUIET,
    WARNING,
    clickable,
    clip,
    hanging,
    key_hint,
    one_line,
    plain,
    spread,
    wrap,
)
from app.ui.common.wording import count, duration, short_number
from app.ui.panel.session import AgentSession
from app.ui.panel.transcript import Transcript

MODE_STYLES: dict[Mode, str] = {"ask": GOOD, "edits": "cyan", "sandboxed": WARNING, "all": f"{BAD} reverse"}
_URGENT = "computer"  # the indicator that must never be cut off
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


def project_name(root: Path) -> str:
    return "~" if root == Path.home() else root.name or "/"


def header(session: AgentSession, width: int) -> list[Text]:
    rules = session.state.rules
    named = Path(rules[0]).name + (f" +{len(rules) - 1}" if rules[1:] else "") if rules else ""
    left = clickable(one_line(project_name(session.root), "bold"), "/resume")
    rows = [spread(left, clickable(clip(one_line(named, QUIET), width // 2), "/rules"), width)]
    if session.foreign:
        rows += wrap(plain(f"{session.name} can act outside wterm's policy and undo.", WARNING), width)
    return [*rows, Text("─" * width, QUIET)]


def greeting(session: AgentSession, width: int) -> list[Text]:
    if session.needs_model:
        words, keys = "No model is chosen yet. The terminal and search work without one.", [("enter", "choose a model")]
    else:
        words = "Ask about this project, or for a change."
        keys = [("@", "mention a file"), ("/", "commands"), ("shift+tab", "what runs unasked")]
    keys += [("/resume", "earlier conversations"), ("?", "all keys")]
    return [Text(), *wrap(Text(words), width), Text(), *(key_hint(f"{key:<10}", action) for key, action in keys)]


def invitation(session: AgentSession) -> str:
    if session.needs_model:
        return "Press enter to choose a model"
    if session.busy:
        return "Steer, or queue a message"
    return "Plan mode: nothing is written" if session.state.planning else "Ask the agent"


def status(session: AgentSession, width: int) -> list[Text]:
    """The approval mode never gives way to anything else."""
    state = session.state
    modes = clickable(Text(state.mode, f"bold {MODE_STYLES[state.mode]}"), "/mode")
    if session.foreign:
        modes = clickable(one_line(session.name, f"bold {WARNING}"), "/agent")
    if state.planning:
        modes = Text.assemble(modes, " ", clickable(Text("plan", "bold magenta"), "/plan"))
    left = Text.assemble(modes, " ", clickable(one_line(_model_name(session), QUIET), "/model"))
    usage = _usage(session.transcript.usage, roomy=width - left.cell_len > 48)
    if left.cell_len + usage.cell_len >= width:
        return [clip(left, width), clip(usage, width)] if usage else [clip(left, width)]
    return [spread(left, usage, width)]


def _usage(usage: Usage, roomy: bool) -> Text:
    facts = []
    if roomy and usage.input_tokens:
        facts.append(Text(f"{short_number(usage.input_tokens)} in {short_number(usage.output_tokens)} out"))
    elif total := usage.input_tokens + usage.output_tokens:
        facts.append(Text(f"{short_number(total)} tok"))
    if usage.context_used and usage.context_size:
        share = usage.context_used / usage.context_size
        facts.append(
            Text(f"{share:.0%} {'of context' if roomy else 'ctx'}", f"not dim {WARNING}" if share >= 0.75 else "")
        )
    if usage.cost:
        facts.append(Text(f"${usage.cost:.2f}" if usage.cost >= 0.01 else "<$0.01"))
    return Text(" · ", QUIET).join(facts)


def status_line(session: AgentSession, waiting: Sequence[str]) -> str:
    """The agent's part of the window's status line, which is in sight when the panel is not."""
    state = session.state
    doing = "◆ needs you" if waiting else "working" if session.busy else ""
    mode = "" if session.foreign else state.mode + " plan" * state.planning
    others = {name: indicator.text for name, indicator in session.indicators.items()}
    parts = (others.pop(_URGENT, ""), doing, mode, *others.values(), session.name, _model_name(session))
    return one_line(" · ".join(filter(None, parts))).plain


def _model_name(session: AgentSession) -> str:
    return session.state.model.rpartition("/")[2] or ("no model" if session.needs_model else "")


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


def activity(session: AgentSession, waiting: Sequence[str], come_with: str) -> Text:
    """`come_with` is the key that leads here, if the user is elsewhere."""
    now = time.monotonic()
    if waiting:
        return key_hint(come_with, "to answer") if come_with else Text("Waiting for you", QUIET)
    spinner = Text("● " if come_with else f"{_SPINNER[int(now * 8) % len(_SPINNER)]} ", ACCENT)
    if session.turn_began is not None:
        doing = "Stopping" if session.stopping_since else "Working"
        return Text.assemble(spinner, doing, (f" {duration(now - session.turn_began)}", QUIET))
    return Text.assemble(spinner, ("Starting", QUIET)) if session.starting else Text()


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


def child_state(child: Transcript) -> tuple[Text, str]:
    """A mark, and a few words on how a child agent stands."""
    if child.ended is None:
        return Text("● ", ACCENT), next((card.call.title for card in child.running.values()), "working")
    return Text("✓ ", GOOD) if child.ended == "done" else Text("✗ ", BAD), child.ended


def tree_rows(transcript: Transcript, width: int, most: int) -> list[Text]:
    """The child agents, while any of them is at work."""
    family = list(transcript.family())[1:]
    if all(child.ended for _, child in family):
        return []
    family = [(path, child) for path, child in family if len(family) <= most or not child.ended]
    rows = [spread(Text(count(len(family), "child agent"), "bold"), Text("/children", QUIET), width)]
    for path, child in family[:most]:
        mark, doing = child_state(child)
        row = Text.assemble("  " * (len(path) - 1), mark, one_line(path[-1]), " ", one_line(doing, QUIET))
        rows.append(clickable(clip(row, width), f"/children {'/'.join(path)}"))
    return rows


def offers(session: AgentSession, elsewhere: Path | None, attached: Sequence[str], width: int) -> Iterator[Text]:
    """What is on, what waits to be sent, and what one key would do."""
    for indicator in session.indicators.values():
        text = one_line(f"● {indicator.text}", f"bold {BAD}" if indicator.name == _URGENT else WARNING)
        yield spread(text, key_hint("ctrl+x", "ends") if indicator.stop_command else Text(), width)
    if elsewhere:
        text = one_line(f"Pane is in {project_name(elsewhere)}", WARNING)
        yield clickable(spread(text, key_hint("ctrl+s", "switches"), width), "/switch")
    for prompt in session.queued[:3]:
        yield spread(one_line(f"↳ {prompt.text}"), Text("queued", QUIET), width)
    if session.queued[3:]:
        yield Text(f"  and {len(session.queued) - 3} more", QUIET)
    if suggestion := session.transcript.suggestion:
        label = "New conversation: " if suggestion.fresh_conversation else ""
        hint = key_hint("tab", "takes it")
        text = Text.assemble((label, QUIET), one_line(suggestion.prompt, "italic"))
        yield from hanging(Text("→ ", ACCENT), Text.assemble(clip(text, 2 * width), "  ", hint), width)
    for label in attached[-4:]:
        yield clip(one_line(f"+ {label}", "cyan"), width)


def hint_row(hints: Sequence[tuple[str, str]], width: int) -> list[Text]:
    """As many as fit, in the order given."""
    row = Text()
    for hint in hints:
        longer = Text.assemble(row, "  " if row else "", key_hint(*hint))
        row = longer if longer.cell_len <= width else row
    return [row]


def rule(left: Text, right: str, width: int) -> Text:
    """A line with words set into it, which come and go without moving anything."""
    start = Text.assemble(("─ ", QUIET), left, " ") if left else Text()
    return Text.assemble(start, (f"{f' {right} ─' if right else '':─>{max(width - start.cell_len, 1)}}", QUIET))
