"""A stored conversation, as the events that it once was."""

from collections.abc import Iterator, Sequence

from agent.core.conversations import store
from agent.core.gate import Gate
from agent.model.entries import AssistantEntry, Entry, ResultEntry, SummaryEntry, UserEntry
from agent.model.messages import INTERRUPTED, tokens_in_use
from agent.protocol.events import (
    ChildEvent,
    Event,
    Notice,
    Text,
    Thinking,
    ToolFinished,
    TurnEnded,
    Usage,
    UserMessage,
)


def replay(entries: Sequence[Entry], gate: Gate) -> Iterator[Event]:
    results = {entry.call_id: entry for entry in entries if isinstance(entry, ResultEntry)}
    for entry in entries:
        if isinstance(entry, UserEntry) and entry.typed:
            yield UserMessage(entry.typed, entry.attachments)
        elif isinstance(entry, SummaryEntry):
            yield Notice("Earlier turns were summarised to make room.")
        elif isinstance(entry, AssistantEntry):
            if entry.thinking:
                yield Thinking(entry.thinking)
            if entry.text:
                yield Text(entry.text)
            for call in entry.calls:
                result = results.get(call.id) or ResultEntry(call.id, False, INTERRUPTED)
                yield gate.describe(call.id, call.name, call.arguments)
                yield ToolFinished(call.id, result.ok, result.text, result.diff)
            if not entry.calls:
                yield TurnEnded("done")  # or the next prompt would pass for one that steers this answer
    if entries:
        yield usage_of(entries, tokens_in_use(entries, fixed=0))


def replay_children(conversation: str, gate: Gate) -> Iterator[ChildEvent]:
    for child in store.children(conversation):
        entries = [entry for _turn, entry in store.entries(child.id)]
        answered = entries and isinstance(entries[-1], AssistantEntry) and not entries[-1].calls
        for event in (
            *replay(entries, gate),
            *replay_children(child.id, gate),
            TurnEnded("done" if answered else "cancelled"),
        ):
            yield ChildEvent(child.title, event)


def usage_of(entries: Sequence[Entry], context_used: int) -> Usage:
    replies = [entry for entry in entries if isinstance(entry, AssistantEntry)]
    costs = [
        entry.cost for entry in entries if isinstance(entry, AssistantEntry | SummaryEntry) and entry.cost is not None
    ]
    return Usage(
        input_tokens=sum(reply.input_tokens for reply in replies),
        output_tokens=sum(reply.output_tokens for reply in replies),
        cost=sum(costs) if costs else None,
        context_used=context_used,
        context_size=replies[-1].context_size if replies else 0,
    )
