"""The commands that a conversation has started."""

import asyncio
import itertools
from contextlib import AbstractAsyncContextManager, nullcontext, suppress

from agent.changes.undo.recorder import recording_command
from agent.core.context import Context
from agent.features.shell.job import Job
from agent.policy.authorize import masker_of
from agent.protocol.terminals import Launch
from common.errors import WtermError

MAX_RUNNING = 20
MAX_REMEMBERED = 50
MAX_SHOWN_CHARACTERS = 24_000


class Jobs:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._terminals = context.client.terminals
        self._jobs: dict[int, Job] = {}
        self._numbers = itertools.count(1)

    def __getitem__(self, number: int) -> Job:
        if number not in self._jobs:
            known = ", ".join(f"{job.number} ({job.command[:40]})" for job in self._running())
            raise WtermError(f"No command has the handle {number}. Running: {known or 'none'}.")
        return self._jobs[number]

    def new(self, command: str, *, read_only: bool, sandboxed: bool, foreground: bool) -> Job:
        room = min(MAX_SHOWN_CHARACTERS, self._context.output_limit * 4 // 5)
        mask = masker_of(self._context).mask
        return Job(self._terminals, next(self._numbers), command, read_only, sandboxed, foreground, room, mask)

    async def start(self, job: Job, launch: Launch) -> None:
        await self._make_room()
        starting = asyncio.ensure_future(self._terminals.start(launch))
        try:
            job.handle = await asyncio.shield(starting)
        except asyncio.CancelledError:
            with suppress(WtermError):
                await self._terminals.release(await starting)
            raise
        self._jobs[job.number] = job

    def recording(self, job: Job) -> AbstractAsyncContextManager[None]:
        """Let undo see what it does to files."""
        has_ended = job.snapshot.exit_status is not None and not job.snapshot.left_children
        return nullcontext() if job.read_only or has_ended else recording_command(self._context, job)

    def _running(self) -> list[Job]:
        return [job for job in self._jobs.values() if job.snapshot.exit_status is None]

    async def _make_room(self) -> None:
        if len(self._running()) >= MAX_RUNNING:
            for job in self._running():
                await job.look()
        if len(self._running()) >= MAX_RUNNING:
            raise WtermError(f"{MAX_RUNNING} commands are running. End one with write_to_command and `kill`.")
        ended = [job for job in self._jobs.values() if job.snapshot.exit_status is not None]
        # Forgetting a command ends the children that it left, so those go last.
        ended.sort(key=lambda job: job.snapshot.left_children)
        for job in ended[: max(0, len(self._jobs) + 1 - MAX_REMEMBERED)]:
            await self._release(job)

    async def _release(self, job: Job) -> None:
        del self._jobs[job.number]
        with suppress(WtermError):
            await self._terminals.release(job.handle)

    async def aclose(self) -> None:
        for job in list(self._jobs.values()):
            await self._release(job)
