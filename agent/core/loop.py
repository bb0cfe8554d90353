"""The agent's loop: ask the model, run its calls, and go on until it has nothing more to call."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Sequence

from agent.changes.reads import delivered
from agent.core.context import Context
from agent.core.gate import call_tool, describe_call
from agent.core.intake import take_in
from agent.core.prompt.builder import Briefing
from agent.core.reply import next_reply
from agent.core.tool_catalog import all_tools
from agent.model.entries import Call, ResultEntry
from agent.protocol.events import Notice, StopReason, ToolFinished
from common.errors import WtermError

MOST_REPEATS = 3  # of one failing call
MOST_AT_ONCE = 8

CANCELLED = "The user cancelled the turn before this call ran."
STOPPED = "The user cancelled the turn during this call. It may have had effects."
# By a response's finish reason: what stopped it, and what the model can do about that.
_CUT_SHORT = {
    "length": ("the model's output limit", "Do the work in smaller calls."),
    "content_filter": ("the provider's content filter", "Tell the user."),
}


async def run_turn(context: Context) -> StopReason:
    """Answer what is in the inbox. However this ends, every call has exactly one result."""
    failures: Counter[tuple[str, str, str]] = Counter()
    for _step in range(context.settings.max_steps):
        if reason := context.over_budget:
            return _stop(context, reason)
        await take_in(context)
        reply, finish_reason = await next_reply(context)
        stopped_by, advice = _CUT_SHORT.get(finish_reason, ("", ""))
        if not reply.calls:
            if stopped_by:
                context.emit(Notice(f"The response was stopped by {stopped_by}.", "warning"))
            elif not reply.text.strip():
                context.emit(Notice("The model gave an empty response.", "warning"))
            if not await _has_news(context):
                return "limit" if stopped_by else "done"
            continue
        context.service(Briefing).note_work(reply.calls)
        why_not = stopped_by and f"Your response was stopped by {stopped_by}, so none of its calls ran. {advice}"
        results = await _run_calls(context, reply.calls, why_not)
        if any(result.diff for result in results):
            failures.clear()  # after an edit, the same call may well work
        failures.update({(c.name, c.arguments, r.text) for c, r in zip(reply.calls, results, strict=True) if not r.ok})
        for (name, *_), count in failures.most_common(1):
            if count >= MOST_REPEATS:
                return _stop(context, f"the same {name} call failed {count} times in the same way")
    return _stop(context, f"this turn has reached its limit of {context.settings.max_steps} steps (max_steps)")


async def _has_news(context: Context) -> bool:
    """Whether there is more to answer, waiting for it while children work."""
    while context.background and not (context.inbox or context.reminders):
        context.news.clear()
        await context.news.wait()
    return bool(context.inbox or context.reminders)


def _stop(context: Context, reason: str) -> StopReason:
    context.emit(Notice(f"Stopped: {reason}. Send a message to go on.", "warning"))
    return "limit"


async def _run_calls(context: Context, calls: Sequence[Call], why_not: str) -> list[ResultEntry]:
    """Neighbours that change nothing run side by side, and the others in order. With `why_not`, none runs."""
    results: dict[str, ResultEntry] = {}
    started: set[str] = set()
    places = asyncio.Semaphore(MOST_AT_ONCE)

    async def run(call: Call) -> None:
        async with places:
            started.add(call.id)
            result = await call_tool(context, call.id, call.name, call.arguments)
        sights = delivered(result.sights, result.text)
        results[call.id] = ResultEntry(call.id, result.ok, result.text, result.diff, result.images, sights)
        context.conversation.add(results[call.id])

    try:
        for _, batch in itertools.groupby(() if why_not else calls, lambda call: _is_concurrent(call) or call.id):
            async with asyncio.TaskGroup() as group:
                for call in batch:
                    group.create_task(run(call))
    except* WtermError as failed:  # the conversation could not be saved
        raise failed.exceptions[0] from None
    finally:
        for call in (call for call in calls if call.id not in results):
            if call.id not in started:
                context.emit(describe_call(call.id, call.name, call.arguments))
            why = why_not or (STOPPED if call.id in started else CANCELLED)
            results[call.id] = ResultEntry(call.id, False, why)
            context.emit(ToolFinished(call.id, False, why))
            context.conversation.add(results[call.id])
    return [results[call.id] for call in calls]


def _is_concurrent(call: Call) -> bool:
    return call.name in all_tools() and all_tools()[call.name].concurrent
