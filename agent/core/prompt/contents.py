"""What fills the model's context window, for `/context`."""

import json
import textwrap
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from agent.core.prompt.builder import PromptBuilder
from agent.model.entries import AssistantEntry, Call, Entry, ResultEntry, SummaryEntry
from agent.model.messages import estimate_tokens, live_entries, tokens_in_use
from agent.model.profile import Profile

_LARGEST = 3


def describe_context(entries: Sequence[Entry], prompt: PromptBuilder, profile: Profile) -> str:
    """The total is the provider's count where there is one. The parts are estimates, scaled to add up to it."""
    parts, live = Counter(prompt.sizes(profile.small)), live_entries(entries)
    used = tokens_in_use(entries, parts.total())
    calls = {call.id: call for entry in entries if isinstance(entry, AssistantEntry) for call in entry.calls}
    results: list[tuple[int, str]] = []
    for entry in live:
        if isinstance(entry, ResultEntry) and (call := calls.get(entry.call_id)):
            parts[f"Results of {call.name}"] += estimate_tokens(entry)
            results.append((estimate_tokens(entry), _label(call)))
        else:
            parts[_kind(entry)] += estimate_tokens(entry)
    scale = used / parts.total()
    lines = [f"{used:,} of {profile.context_size:,} tokens ({used / profile.context_size:.0%}):"]
    lines += [f"{round(size * scale):>7,}  {name}" for name, size in parts.most_common() if size]
    if largest := sorted(results, reverse=True)[:_LARGEST]:
        lines += ["The largest results:", *(f"{round(size * scale):>7,}  {label}" for size, label in largest)]
    return "\n".join([*lines, *["/compact makes room."] * bool(live)])


def _kind(entry: Entry) -> str:
    if isinstance(entry, AssistantEntry):
        return "The model's answers and calls"
    if isinstance(entry, SummaryEntry):
        return "The summary of earlier turns"
    return "Your prompts and attachments" if getattr(entry, "typed", "") else "Reminders"


def _label(call: Call) -> str:
    """With the first text among its arguments."""
    subject: object = ""
    with suppress(ValueError, RecursionError):
        subject = json.loads(call.arguments, strict=False)
    while isinstance(subject, dict | list):
        subject = next(iter(subject.values() if isinstance(subject, dict) else subject), "")
    return textwrap.shorten(f"{call.name} {subject}"[:200], 48, placeholder=" …")
