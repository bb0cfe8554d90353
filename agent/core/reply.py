"""Gets the model's next response: fits the conversation into the window, asks, and stores the answer."""

import asyncio

from agent.core.compaction import compact
from agent.core.context import Context
from agent.core.conversations.replay import usage_of
from agent.core.intake import take_in
from agent.core.prompt.builder import Briefing, Prefix
from agent.model.entries import AssistantEntry, UserEntry
from agent.model.faults import ImagesRefused, Overflow, ThinkingRefused
from agent.model.messages import estimate_tokens, to_messages, tokens_in_use
from agent.model.model import Model
from agent.model.profile import Profile
from agent.model.response import Response
from agent.protocol.events import Notice
from common.errors import WtermError

COMPACT_AT = 0.8  # of the context window
KEPT_SHARE = 0.2  # of the window, for recent steps


async def next_reply(context: Context) -> tuple[AssistantEntry, str]:
    """The stored response, and its finish reason."""
    overflows, fresh_start = 0, False
    while True:
        profile = await context.service(Model).profile()
        if overflows or _tokens(context, profile) > profile.context_size * COMPACT_AT:
            await _make_room(context, keep_recent=overflows < 2)
        try:
            response = await _ask(context, profile, fresh_start)
            return _store(context, response, profile, fresh_start), response.finish_reason
        except ThinkingRefused:  # as Claude does after a summary, or an edit of the rules
            if fresh_start or not any(isinstance(entry, AssistantEntry) for entry in context.conversation.entries):
                raise
            fresh_start = True
        except Overflow as error:
            if (overflows := overflows + 1) > 2:
                raise WtermError(f"The request does not fit the model's context, even compacted: {error}") from None
            _believe_overflow(context, profile, last_try=overflows == 2)
        except ImagesRefused as error:
            has_images = any(getattr(entry, "images", ()) for entry in context.conversation.entries)
            if not (profile.sees_images and has_images):
                raise
            profile.sees_images = False
            context.emit(Notice(f"{error}. The model goes on without images.", "warning"))


def _believe_overflow(context: Context, profile: Profile, last_try: bool) -> None:
    """The window is smaller than we were told. A local server's is often too small for the tools alone."""
    size, was_small = _tokens(context, profile), profile.small
    if size > 2 * _prefix(context, profile).tokens or (last_try and not was_small):
        profile.context_size = min(profile.context_size, size)
    if profile.small and not was_small:
        context.emit(Notice(f"This model takes under {size:,} tokens, so it gets only the basic tools.", "warning"))


async def _make_room(context: Context, keep_recent: bool) -> None:
    if (keep_recent and await compact(context, KEPT_SHARE)) or await compact(context, 0):
        await take_in(context)  # rules that went with the old turns come back


async def _ask(context: Context, profile: Profile, fresh_start: bool) -> Response:
    system, tools, _ = _prefix(context, profile)
    conversation, response = context.conversation, Response(context.settings.model, context.emit)
    messages = [{"role": "system", "content": system}]
    messages += to_messages(conversation.entries, context.settings.model, profile.sees_images, fresh_start)
    try:
        await context.service(Model).fill(response, messages, tools)
    except asyncio.CancelledError:
        if response.text:  # the user has read it, so the model should know of it
            conversation.add(AssistantEntry(context.settings.model, response.text))
        conversation.add(UserEntry("", "<reminder>The user interrupted your response.</reminder>"))
        raise
    return response


def _store(context: Context, response: Response, profile: Profile, fresh_start: bool) -> AssistantEntry:
    conversation = context.conversation
    reply = response.entry({call.id for entry in conversation.entries for call in getattr(entry, "calls", ())})
    reply.fresh_start, reply.context_size = fresh_start, profile.context_size
    if not reply.input_tokens:  # some local servers report none
        reply.input_tokens, reply.output_tokens = _tokens(context, profile), estimate_tokens(reply)
    context.spend(reply.cost or 0)
    # What children spent since the last reply is booked with this one.
    booked = sum(getattr(entry, "cost", None) or 0 for entry in conversation.entries[conversation.turn.start :])
    if context.spent > booked:
        reply.cost = context.spent - booked
    conversation.add(reply)
    context.emit(usage_of(conversation.entries, _tokens(context, profile)))
    return reply


def _tokens(context: Context, profile: Profile) -> int:
    return tokens_in_use(context.conversation.entries, _prefix(context, profile).tokens)


def _prefix(context: Context, profile: Profile) -> Prefix:
    return context.service(Briefing).prefix(lean=profile.small)
