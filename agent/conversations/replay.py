"""A stored conversation, as the events that it once was."""

from collections.abc import Iterator, Sequence

from agent.conversations import store
from agent.conversations.entries import AssistantEntry, Entry, ResultEntry, SummaryEntry, UserEntry
from agent.conversations.messages import INTERRUPTED
from agent.events import ChildEvent, Event, Notice, Text, Thinking, ToolFinished, TurnEnded, Usage, UserMessage
from agent.tools.gate import describe_call


def replay(entries: Sequence[Entry]) -> Iterator[Event]:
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
                yield describe_call(call.id, call.name, call.arguments)
                yield ToolFinished(call.id, result.ok, result.text, result.diff)
    if entries:
        yield usage_of(entries)


def replay_children(conversation: str) -> Iterator[ChildEvent]:
    for child in store.children(conversation):
        entries = [entry for _turn, entry in store.entries(child.id)]
        answered = entries and isinstance(entries[-1], AssistantEntry) and not entries[-1].calls
        for event in (*replay(entries), *replay_children(child.id), TurnEnded("done" if answered else "cancelled")):
            yield ChildEvent(child.title, event)


def usage_of(entries: Sequence[Entry], context_used: int = 0, context_size: int = 0) -> Usage:
    replies = [entry for entry in entries if isinstance(entry, AssistantEntry)]
    costs = [
        entry.cost for entry in entries if isinstance(entry, AssistantEntry | SummaryEntry) and entry.cost is not None
    ]
    return Usage(
        input_tokens=sum(reply.input_tokens for reply in replies),
        output_tokens=sum(reply.output_tokens for reply in replies),
        cost=sum(costs) if costs else None,
        context_used=context_used,
        context_size=context_size,
    )
