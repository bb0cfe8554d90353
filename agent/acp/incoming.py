"""ACP session updates as our events."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast, get_args

from acp import schema
from msgspec.structs import replace

from agent import events
from agent.edits.changes import ChangeSet, FileChange
from agent.edits.diffs import unified_diff


class UpdateReader:
    """It remembers each open tool call, because an update holds only the fields that changed."""

    def __init__(self, state: events.State) -> None:
        self.state = state
        self.open_calls: dict[str, dict[str, Any]] = {}

    def read(self, update: Any) -> Iterator[events.Event]:
        match update:
            case schema.AgentMessageChunk():
                yield events.Text(_text(update.content))
            case schema.AgentThoughtChunk():
                yield events.Thinking(_text(update.content))
            case schema.UserMessageChunk():
                yield events.UserMessage(_text(update.content))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                yield from self._read_call(update)
            case schema.UsageUpdate():
                cost = update.cost.amount if update.cost and update.cost.currency == "USD" else None
                yield events.Usage(cost=cost, context_used=update.used, context_size=update.size)
            case schema.AgentPlanUpdate():
                steps = [events.PlanStep(entry.content, entry.status == "completed") for entry in update.entries]
                yield events.Plan("Plan", tuple(steps))
            case schema.AvailableCommandsUpdate():
                commands = [events.CommandInfo(one.name, one.description) for one in update.available_commands]
                self.state = replace(self.state, commands=tuple(commands))
                yield self.state

    def close_calls(self) -> Iterator[events.Event]:
        while self.open_calls:
            yield events.ToolFinished(self.open_calls.popitem()[0], False, "The turn ended first.")

    def _read_call(self, update: schema.ToolCallStart | schema.ToolCallProgress) -> Iterator[events.Event]:
        call_id = update.tool_call_id
        if isinstance(update, schema.ToolCallStart) and call_id not in self.open_calls:
            self.open_calls[call_id] = {}
            known = update.kind in get_args(events.ToolKind)
            kind = cast(
                events.ToolKind, update.kind if known else "edit" if update.kind in ("delete", "move") else "other"
            )
            arguments = update.raw_input if isinstance(update.raw_input, dict) else {}
            yield events.ToolStarted(call_id, update.name or kind, update.title, kind, arguments)
        if call_id not in self.open_calls:
            return
        self.open_calls[call_id] |= {name: value for name, value in update if value is not None}
        if update.status in ("completed", "failed"):
            call = self.open_calls.pop(call_id)
            content, raw = call.get("content", ()), call.get("raw_output")
            diff = raw.get("diff") if isinstance(raw, dict) else None
            if changes := file_changes(content):
                diff = unified_diff(ChangeSet("", changes), Path(self.state.root))
            output = "\n".join(
                _text(item.content) for item in content if isinstance(item, schema.ContentToolCallContent)
            )
            yield events.ToolFinished(
                call_id, update.status == "completed", output, diff if isinstance(diff, str) else ""
            )


def file_changes(content: Any) -> tuple[FileChange, ...]:
    diffs = [item for item in content or () if isinstance(item, schema.FileEditToolCallContent)]
    return tuple(
        FileChange(item.path, None if item.old_text is None else item.old_text.encode(), item.new_text.encode())
        for item in diffs
    )


def _text(block: Any) -> str:
    return (
        block.text if isinstance(block, schema.TextContentBlock) else f"[{getattr(block, 'uri', None) or block.type}]"
    )
