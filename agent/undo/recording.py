"""Records what a turn does to the project's files. Failing to record never stops the work: the user is told."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import TYPE_CHECKING, Protocol, TypeVar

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


class Writer(Protocol):
    """A command that may change files."""

    command: str

    async def goes_on(self) -> bool: ...


async def commit_undoably(context: Context, changes: ChangeSet) -> None:
    if recorder := _recorder_of(context):
        await recorder.commit(changes)
    else:
        await _to_the_end(lambda: commit(changes.files))


@asynccontextmanager
async def recording_command(context: Context, writer: Writer) -> AsyncIterator[None]:
    """What changes from now on is taken for its work: during the block, and then until it or the turn ends."""
    recorder = _recorder_of(context)
    async with recorder.attending(writer) if recorder else nullcontext():
        yield


async def end_recording(context: Context) -> None:
    """At the end of a turn. From here on, what changes is far more likely to be the user's work."""
    if not context.parent:
        await context.service(Recorder).aclose()


def _recorder_of(context: Context) -> "Recorder | None":
    """A child's work is part of its parent's turn. In a work tree of its own, it counts once it is merged."""
    return context.eldest.service(Recorder) if context.eldest.root == context.root else None


class Recorder:
    """One conversation's. It holds a snapshot open for as long as a command of the turn may be writing."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = asyncio.Lock()
        self._snapshot: Snapshot | None = None
        self._attended: list[Writer] = []
        self._left_running: list[Writer] = []
        self._warnings: set[str] = set()
        self.outlived: list[str] = []  # commands that went on after their turn, until the user has been told

    async def commit(self, changes: ChangeSet) -> None:
        async with self._lock:
            await self._catch_up()  # steps are taken back in order, so what a command wrote earlier comes first
            if error := await _to_the_end(lambda: self._commit_and_record(changes)):
                self._warn(f"This edit cannot be undone: {error}")

    @asynccontextmanager
    async def attending(self, writer: Writer) -> AsyncIterator[None]:
        async with self._lock:
            if not self._snapshot:
                await self._or_warn(self._open_snapshot)
            self._attended.append(writer)
        try:
            yield
        finally:
            self._attended.remove(writer)
            if writer not in self._left_running:
                self._left_running.append(writer)
            async with self._lock:
                await self._catch_up()

    async def aclose(self) -> None:
        async with self._lock:
            await self._catch_up()
            self.outlived += [writer.command for writer in self._left_running]
            self._left_running.clear()
            self._close_if_idle()

    async def _catch_up(self) -> None:
        writers = [*self._attended, *self._left_running]
        ended = [writer for writer in list(self._left_running) if not await writer.goes_on()]
        if snapshot := self._snapshot:
            await self._or_warn(lambda: snapshot.record(self._turn(), [writer.command for writer in writers]))
        self._left_running = [writer for writer in self._left_running if writer not in ended]
        self._close_if_idle()

    def _close_if_idle(self) -> None:
        if self._snapshot and not self._attended and not self._left_running:
            self._snapshot.close()
            self._snapshot = None

    def _open_snapshot(self) -> None:
        from agent.undo.snapshot import Snapshot

        self._snapshot = Snapshot(self._context.root)

    def _commit_and_record(self, changes: ChangeSet) -> Exception | None:
        journal = commit(changes.files)
        try:
            with checkpoints(self._context.root) as store:
                store.record(self._turn(), steps_of(store, journal))
        except (WtermError, OSError) as error:
            return error
        return None

    def _turn(self) -> TurnRecord:
        conversation = self._context.conversation
        return TurnRecord(conversation.turn.id, conversation.id, conversation.turn.prompt)

    async def _or_warn(self, work: Callable[[], None]) -> None:
        try:
            await _to_the_end(work)
        except (WtermError, OSError) as error:
            self._warn(f"What commands change here cannot be undone: {error}")

    def _warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            self._context.emit(Notice(text, "warning"))


async def _to_the_end(work: Callable[[], T]) -> T:
    """In a thread. A cancel waits for it, so that nothing is written or recorded after its turn."""
    working = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(working)
    finally:
        await asyncio.wait([working])
