"""The agent's loop: ask the model, run its calls, and go on until it has nothing more to call."""

import asyncio
import itertools
import json
from collections import Counter
from collections.abc import Sequence

from agent.compaction import compact
from agent.context import Context
from agent.conversations.entries import AssistantEntry, Call, ResultEntry, UserEntry
from agent.conversations.messages import to_messages, tokens_in_use, with_cache_marks
from agent.conversations.replay import usage_of
from agent.events import Notice, StopReason, ToolFinished
from agent.guidance.briefing import Briefing
from agent.intake import take_in
from agent.model.faults import ImagesRefused, Overflow
from agent.model.model import Model
from agent.tools.catalog import all_tools
from agent.tools.gate import call_tool, describe_call
from index.common.errors import WtermError

COMPACT_AT = 0.8  # of the context window
MOST_REPEATS = 3  # of one failing call
MOST_AT_ONCE = 8

CANCELLED = "The user cancelled the turn before this call ran."
STOPPED = "The user cancelled the turn during this call. It may have had effects."
CUT_SHORT = "Your response reached the output limit, so none of its calls ran. Do the work in smaller calls."


async def run_turn(context: Context) -> StopReason:
    """Answer what is in the inbox. However this ends, every call has exactly one result."""
    failures: Counter[tuple[str, str, str]] = Counter()
    for _step in range(context.settings.max_steps):
        if context.over_budget:
            return _stop(context, f"this turn has reached its cost limit of ${context.settings.max_cost:g} (max_cost)")
        await take_in(context)
        reply, cut_short = await _next_reply(context)
        if not reply.calls:
            if cut_short:
                context.emit(Notice("The response was stopped at the model's output limit.", "warning"))
            elif not reply.text.strip():
                context.emit(Notice("The model gave an empty response.", "warning"))
            if not await _has_news(context):
                return "limit" if cut_short else "done"
            continue
        context.service(Briefing).note_work(reply.calls)
        results = await _run_calls(context, reply.calls, cut_short)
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


async def _next_reply(context: Context) -> tuple[AssistantEntry, bool]:
    """The model's next response, stored, and whether it was cut short by the output limit."""
    model, conversation = context.service(Model), context.conversation
    overflows = 0
    while True:
        profile = await model.profile()
        system, tools = context.service(Briefing).prefix(profile.small)
        fixed = len(json.dumps([system, tools])) // 4
        too_full = tokens_in_use(conversation.entries, fixed) > profile.context_size * COMPACT_AT
        if (too_full or overflows) and (
            await compact(context, 0.2 if overflows < 2 else 0) or await compact(context, 0)
        ):
            await take_in(context)  # rules that went with the old turns come back
        size = tokens_in_use(conversation.entries, fixed)
        history = to_messages(conversation.entries, context.settings.model, profile.sees_images)
        messages = [{"role": "system", "content": system}, *history]
        model.response = None
        try:
            response = await model.respond(
                with_cache_marks(messages) if profile.cache_marks else messages, tools, context.emit
            )
            break
        except Overflow as error:
            if (overflows := overflows + 1) > 2:
                raise WtermError(
                    f"The request does not fit the model's context, even when compacted: {error}"
                ) from None
            if size > 2 * fixed:  # the window is smaller than we were told
                profile.context_size = min(profile.context_size, size)
        except ImagesRefused:
            if not profile.sees_images or all(isinstance(message["content"], str | None) for message in history):
                raise
            profile.sees_images = False
            context.emit(Notice("This model takes no images, so it goes on without them.", "warning"))
        except asyncio.CancelledError:
            if model.response and model.response.text:  # the user has read it, so the model should know of it
                conversation.add(AssistantEntry(context.settings.model, model.response.text))
            conversation.add(UserEntry("", "<reminder>The user interrupted your response.</reminder>"))
            raise
    reply = response.entry({call.id for entry in conversation.entries for call in getattr(entry, "calls", ())})
    context.spend(reply.cost or 0)
    # What children spent since the last reply is booked with this one.
    booked = sum(getattr(entry, "cost", None) or 0 for entry in conversation.entries[conversation.turn.start :])
    if context.spent > booked:
        reply.cost = context.spent - booked
    conversation.add(reply)
    context.emit(usage_of(conversation.entries, tokens_in_use(conversation.entries, fixed), profile.context_size))
    return reply, response.finish_reason in ("length", "content_filter")


async def _run_calls(context: Context, calls: Sequence[Call], cut_short: bool) -> list[ResultEntry]:
    """Neighbouring calls that change nothing run side by side. The others run alone, in order."""
    results: dict[str, ResultEntry] = {}
    started: set[str] = set()
    places = asyncio.Semaphore(MOST_AT_ONCE)

    async def run(call: Call) -> None:
        async with places:
            started.add(call.id)
            result = await call_tool(context, call.id, call.name, call.arguments)
        results[call.id] = ResultEntry(call.id, result.ok, result.text, result.diff, result.images)
        context.conversation.add(results[call.id])

    try:
        for _, batch in itertools.groupby(() if cut_short else calls, lambda call: _is_concurrent(call) or call.id):
            async with asyncio.TaskGroup() as group:
                for call in batch:
                    group.create_task(run(call))
    except* WtermError as failed:  # the conversation could not be saved
        raise failed.exceptions[0] from None
    finally:
        for call in (call for call in calls if call.id not in results):
            if call.id not in started:
                context.emit(describe_call(call.id, call.name, call.arguments))
            why = CUT_SHORT if cut_short else STOPPED if call.id in started else CANCELLED
            results[call.id] = ResultEntry(call.id, False, why)
            context.emit(ToolFinished(call.id, False, why))
            context.conversation.add(results[call.id])
    return [results[call.id] for call in calls]


def _is_concurrent(call: Call) -> bool:
    return call.name in all_tools() and all_tools()[call.name].concurrent
