"""`/undo`, `/redo` and `/rewind`."""

import asyncio
from collections.abc import Collection

from agent.commands.base import command
from agent.context import Context
from agent.conversations.conversation import Turn
from agent.events import Suggestion
from agent.host import Question
from agent.undo.reverting import last_turn, plan_reversal
from index.common.errors import WtermError

_TURNS_OFFERED = 9


@command("undo")
async def undo(context: Context, words: str) -> str:
    """Revert the files that the last turn changed"""
    return await _step_back(context, words, "undo")


@command("redo")
async def redo(context: Context, words: str) -> str:
    """Take back the last undo"""
    return await _step_back(context, words, "redo")


async def _step_back(context: Context, words: str, name: str) -> str:
    skip = words.strip().lower() == "skip"
    if words.strip() and not skip:
        raise WtermError(f"Use /{name}, or /{name} skip to pass over files that are in conflict.")
    own = {context.conversation.id, *(turn.id for turn in context.conversation.turns)}
    turn = await asyncio.to_thread(last_turn, context.root, undone=name == "redo", preferring=own)
    outcome = await _revert(context, {turn.id}, skip)
    if outcome is None:
        return "Nothing was changed."
    context.reminders.append(f"The user ran /{name} on the turn “{turn.prompt}”. {outcome} Read these files again.")
    stuck = "Conflict:" in outcome and not skip
    return outcome + (f"\nMend that and /{name} again, or pass over it with /{name} skip." if stuck else "")


@command("rewind")
async def rewind(context: Context, words: str) -> str:
    """Go back to before an earlier turn, in the files and the conversation"""
    conversation = context.conversation
    turn = await _chosen_turn(context, words.strip())
    later = {one.id for one in conversation.turns if turn and one.start >= turn.start}
    outcome = await _revert(context, later, skip_conflicts=True) if turn else None
    if turn is None or outcome is None:
        return "Nothing was changed."
    whole = conversation.id
    conversation.rewind(turn)
    context.reminders[:] = ["The user rewound the conversation to here. Read a file again before you change it."]
    context.emit(Suggestion(turn.prompt))
    return (
        f"Rewound to before “{_brief(turn)}”. {outcome}\nTo take this back: /resume {whole}, and /redo for the files."
    )


async def _chosen_turn(context: Context, number: str) -> Turn | None:
    turns = context.conversation.turns
    if not turns:
        raise WtermError("This conversation has no turn to go back to.")
    numbered = {str(at): turn for at, turn in enumerate(turns, 1)}
    if not number:
        choices = {f"{_brief(turn)} (turn {at})": at for at, turn in reversed(list(numbered.items())[-_TURNS_OFFERED:])}
        answer = await context.host.ask(Question("Go back to before which turn?", tuple(choices)))
        if answer is None:
            return None
        number = choices.get(answer, answer.strip())
    if number not in numbered:
        raise WtermError(f"Name a turn from 1 to {len(turns)}, as in /rewind {len(turns)}.")
    return numbered[number]


def _brief(turn: Turn) -> str:
    return " ".join(turn.prompt[:500].split())[:60]


async def _revert(context: Context, turn_ids: Collection[str], skip_conflicts: bool) -> str | None:
    """What was done, or None if the user declined."""
    reversal = await asyncio.to_thread(plan_reversal, context.root, turn_ids)
    if not reversal.turns:
        return "No file was changed."
    verdict = await context.host.review(reversal.review()) if reversal.files else None
    if verdict and not verdict.accepted:
        return None
    accepted = verdict.accepted.files if verdict and verdict.accepted else ()
    return await asyncio.to_thread(reversal.carry_out, accepted, context.conversation.id, skip_conflicts)
