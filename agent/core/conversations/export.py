"""A conversation as Markdown."""

import re
from collections.abc import Iterator, Sequence

from agent.core.conversations import store
from agent.model.entries import AssistantEntry, Entry, ResultEntry, UserEntry


def as_markdown(conversation_id: str) -> str:
    summary = store.find(conversation_id)
    entries = [entry for _turn, entry in store.entries(summary.id)]
    return "\n\n".join([f"# {summary.title}", f"Project: {summary.root}", *_sections(entries)]) + "\n"


def _sections(entries: Sequence[Entry]) -> Iterator[str]:
    results = {entry.call_id: entry for entry in entries if isinstance(entry, ResultEntry)}
    speaker = ""
    for entry in entries:
        if isinstance(entry, UserEntry) and entry.typed:
            speaker = "user"
            yield f"## User\n\n{entry.typed}"
            yield from (f"Attached: {label}" for label in entry.attachments)
        elif isinstance(entry, AssistantEntry):
            if speaker != entry.model:
                speaker = entry.model
                yield f"## Agent ({entry.model})"
            if entry.text:
                yield entry.text
            for call in entry.calls:
                result = results.get(call.id)
                yield f"**{call.name}**" + ("" if result and result.ok else " (failed)")
                yield _fenced(call.arguments, "json")
                if result:
                    yield _fenced(result.diff, "diff") if result.diff else _fenced(result.text)


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
