"""Records what a turn does to the project's files. Failing to record never stops the work: the user is told."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING, TypeVar

from agent.context import Context
from agent.edits.changes import ChangeSet
from agent.edits.commit import commit
from agent.events import Notice
from agent.undo.reverting import steps_of
from agent.undo.store import TurnRecord, checkpoints
from index.common.errors import WtermError

if TYPE_CHECKING:
    from agent.undo.snapshot import Snapshot

T = TypeVar("T")


def _owning_turn(context: Context) -> TurnRecord | None:
    """A child's work is part of its parent's turn. In a work tree of its own, it counts once it is merged."""
    owner = context.eldest
    turn = owner.conversation.turn
    return TurnRecord(turn.id, owner.conversation.id, turn.prompt) if owner.root == context.root else None


async def commit_undoably(context: Context, changes: ChangeSet) -> None:
    turn = _owning_turn(context)

    def commit_and_record() -> Exception | None:  # in one thread, so that no cancel comes between the two
        journal = commit(changes.files)
        try:
            if turn:
                with checkpoints(context.root) as store:
                    store.record(turn, steps_of(store, journal))
        except (WtermError, OSError) as error:
            return error
        return None

    if error := await asyncio.to_thread(commit_and_record):
        _warn(context, f"This edit cannot be undone: {error}")


@asynccontextmanager
async def recording_command(context: Context, command: str = "") -> AsyncIterator[None]:
    """What changes in the project during the block is taken for the command's work."""
    from agent.undo.snapshot import Snapshot

    turn = _owning_turn(context)
    snapshot = await _or_warn(context, lambda: Snapshot(context.root)) if turn else None
    try:
        yield
    finally:
        if turn and snapshot:
            await _or_warn(context, lambda: _record_command(context, turn, snapshot, command))


def _record_command(context: Context, turn: TurnRecord, snapshot: "Snapshot", command: str) -> None:
    with closing(snapshot):
        if steps := snapshot.steps(command):
            with checkpoints(context.root) as store:
                store.record(turn, steps)


async def _or_warn(context: Context, work: Callable[[], T]) -> T | None:
    try:
        return await asyncio.to_thread(work)
    except (WtermError, OSError) as error:
        _warn(context, f"What commands change here cannot be undone: {error}")
        return None


def _warnings(context: Context) -> set[str]:
    return set()


def _warn(context: Context, text: str) -> None:
    if text not in context.service(_warnings):
        context.service(_warnings).add(text)
        context.emit(Notice(text, "warning"))
