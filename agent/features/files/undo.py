"""`/undo`, `/redo` and `/rewind`."""

import asyncio
from itertools import islice

from agent.changes.undo.recorder import Recorder
from agent.changes.undo.reversal import Reversal, last_turn, plan_reversal, plan_reversal_of_left
from agent.changes.undo.store import brief
from agent.core.context import Context
from agent.core.conversations.conversation import Turn
from agent.core.feature import Feature, command
from agent.protocol.client import Client, Question
from agent.protocol.events import Notice, Suggestion
from common.errors import WtermError

_TURNS_OFFERED = 9
_DECLINED = "Nothing was changed."


class Undo(Feature):
    def __init__(self, context: Context, client: Client, recorder: Recorder) -> None:
        self._context = context
        self._client = client
        self._recorder = recorder

    @command("undo")
    async def undo(self, words: str) -> str:
        """Revert the files that the last turn changed"""
        return await self._step_back(words, "undo")

    @command("redo")
    async def redo(self, words: str) -> str:
        """Take back the last undo"""
        return await self._step_back(words, "redo")

    async def _step_back(self, words: str, name: str) -> str:
        word = words.strip().lower()
        skip = word == "skip"
        if word and not skip and (name, word) != ("undo", "left"):
            raise WtermError(f"Use /{name}, or /{name} skip to pass over files that are in conflict.")
        self._warn_of_unrecorded()
        if word == "left":
            reversal = await asyncio.to_thread(plan_reversal_of_left, self._context.root)
        else:
            own = {self._context.conversation.id, *(turn.id for turn in self._context.conversation.turns)}
            turn = await asyncio.to_thread(last_turn, self._context.root, undone=name == "redo", preferring=own)
            reversal = await asyncio.to_thread(plan_reversal, self._context.root, {turn.id})
        outcome = await self._revert(reversal, skip)
        if outcome is None:
            return _DECLINED
        prompt = reversal.turns[0].prompt
        self._context.reminders.append(
            f"The user ran /{name} on the turn “{prompt}”. {outcome} Read these files again."
        )
        if reversal.can_revert_left:
            outcome += "\nTo revert what was left after all: /undo left"
        stuck = reversal.waiting and not skip
        return outcome + (
            f"\nFix the conflicts and /{name} again, or pass over them with /{name} skip." if stuck else ""
        )

    @command("rewind")
    async def rewind(self, words: str) -> str:
        """Take back turns, in the files and the conversation: /rewind [HOW MANY]"""
        conversation = self._context.conversation
        turn = await self._chosen_turn(words.strip())
        if turn is None:
            return _DECLINED
        self._warn_of_unrecorded()
        later = {one.id for one in conversation.turns if one.start >= turn.start}
        reversal = await asyncio.to_thread(plan_reversal, self._context.root, later)
        outcome = await self._revert(reversal, skip_conflicts=True)
        if outcome is None:
            return _DECLINED
        conversation.rewind(turn)
        self._context.reminders[:] = [
            "The user rewound the conversation to here. Read a file again before you change it."
        ]
        self._context.emit(Suggestion(turn.prompt))
        redo_too = ", and /redo restores the files" if reversal.files else ""
        return (
            f"Rewound to before “{brief(turn.prompt)}”. {outcome}\n/resume lists a copy with the later turns{redo_too}."
        )

    def _warn_of_unrecorded(self) -> None:
        if self._context.draft:
            said = f"The draft holds {self._context.draft}, which this leaves as they are. /draft can discard them."
            self._context.emit(Notice(said, "warning"))
        outlived = self._recorder.outlived
        for one in dict.fromkeys(outlived):
            said = f"`{brief(one)}` was still running when its turn ended. What it has written since cannot be undone."
            self._context.emit(Notice(said, "warning"))
        outlived.clear()

    async def _chosen_turn(self, number: str) -> Turn | None:
        turns = self._context.conversation.turns
        if not turns:
            raise WtermError("This conversation has no turn to go back to.")
        numbered = {str(back): turn for back, turn in enumerate(reversed(turns), 1)}
        if not number:
            choices = {
                f"{brief(turn.prompt)} ({back} back)": back for back, turn in islice(numbered.items(), _TURNS_OFFERED)
            }
            answer = await self._client.ask(Question("Go back to before which turn?", tuple(choices)))
            if answer is None:
                return None
            number = choices.get(answer, answer.strip())
        if number not in numbered:
            raise WtermError(f"Say how many turns to take back, from 1 to {len(turns)}, as in /rewind 1.")
        return numbered[number]

    async def _revert(self, reversal: Reversal, skip_conflicts: bool) -> str | None:
        """What was done, or None if the user declined."""
        if not reversal.turns:
            return "No file was changed."
        verdict = await self._client.review(reversal.review()) if reversal.files else None
        if verdict and not verdict.accepted:
            return None
        accepted = verdict.accepted.files if verdict and verdict.accepted else ()
        return await asyncio.to_thread(reversal.carry_out, accepted, self._context.conversation.id, skip_conflicts)

    async def end_turn(self) -> None:
        if not self._context.parent:  # a child's work is part of its parent's turn
            await self._recorder.end_turn()

    async def aclose(self) -> None:
        await self.end_turn()

    commands = (undo, redo, rewind)
