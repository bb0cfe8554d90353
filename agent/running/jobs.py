"""The commands that a conversation has started: waiting on them, and telling the model what they printed."""

import asyncio
import itertools
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass

from agent.context import Context
from agent.policy.masking import mask_secrets
from agent.terminals import Launch, Snapshot
from index.common.errors import WtermError

MAX_RUNNING = 20
MAX_REMEMBERED = 50
MAX_SHOWN_CHARACTERS = 24_000

_LEAVES_A_CHILD = re.compile(r"(?<![&>|<])&(?![&>])")


@dataclass
class Job:
    number: int  # the handle that the model knows
    handle: str
    command: str
    read_only: bool
    sandboxed: bool
    foreground: bool  # whether the model meant to wait for its end
    room: int  # characters in one report
    snapshot: Snapshot
    reported: str = ""  # the output as the model last got it
    unsent_line: str = ""  # typed since the last Enter
    takes_any_input: bool = False

    def news(self) -> tuple[int, str]:
        """Where the first line starts that the model has not seen as it is now, and all the output, masked."""
        text = mask_secrets(self.snapshot.text)
        if self.snapshot.full_screen:
            return 0, text
        lines = zip(f"{text}\n".splitlines(True), f"{self.reported}\n".splitlines(True), strict=False)
        same = itertools.takewhile(lambda pair: pair[0] == pair[1], lines)
        return min(sum(len(line) for line, _ in same), len(text)), text

    def report(self) -> str:
        """What is new, with its head and tail if it is long, and how the command stands."""
        start, text = self.news()
        if not self.snapshot.full_screen:
            self.reported = text
        shown = text[start:]
        if len(shown) > self.room:
            head, tail = shown[: self.room // 3], shown[-self.room * 2 // 3 :]
            head, tail = head[: head.rfind("\n") + 1] or head, tail.partition("\n")[2] or tail
            left_out = f"{len(shown) - len(head) - len(tail):,} characters left out"
            how = f"read_command_output handle={self.number} offset={start + len(head)}"
            shown = f"{head.removesuffix(chr(10))}\n[… {left_out}. To read them: {how} …]\n{tail}"
        return f"{shown}\n{self._standing()}".lstrip("\n")

    def page(self, offset: int) -> str:
        text = mask_secrets(self.snapshot.text)
        if offset > len(text):
            raise WtermError(f"The output has only {len(text):,} characters.")
        end = offset + self.room
        if end >= len(text):
            return f"{text[offset:]}\n{self._standing()}"
        end = text.rfind("\n", offset, end) + 1 or end
        return f"{text[offset:end].removesuffix(chr(10))}\n[More from offset={end}, of {len(text):,}]"

    def _standing(self) -> str:
        if self.snapshot.exit_status is not None:
            return f"[exit status {self.snapshot.exit_status}]"
        screen = ", and this is its whole screen" if self.snapshot.full_screen else ""
        keyboard = ". The user has the keyboard" if self.snapshot.user_has_keyboard else ""
        return f"[Still running with handle={self.number}{screen}{keyboard}]"


class Jobs:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._terminals = context.host.terminals
        self._jobs: dict[int, Job] = {}
        self._numbers = itertools.count(1)

    def __getitem__(self, number: int) -> Job:
        if number not in self._jobs:
            known = ", ".join(f"{job.number} ({job.command[:40]})" for job in self._running())
            raise WtermError(f"No command has the handle {number}. Running: {known or 'none'}.")
        return self._jobs[number]

    async def start(self, launch: Launch, *, read_only: bool, sandboxed: bool, foreground: bool) -> Job:
        await self._make_room()
        starting = asyncio.ensure_future(self._terminals.start(launch))
        try:
            handle = await asyncio.shield(starting)
        except asyncio.CancelledError:
            with suppress(WtermError):
                await self._terminals.release(await starting)
            raise
        room = min(MAX_SHOWN_CHARACTERS, self._context.output_limit * 4 // 5)
        job = Job(next(self._numbers), handle, launch.title, read_only, sandboxed, foreground, room, Snapshot("", 0))
        self._jobs[job.number] = job
        return job

    @asynccontextmanager
    async def recording(self, command: str, read_only: bool) -> AsyncIterator[None]:
        """Let undo see what a command does to files while we attend to it."""
        from agent.undo.recording import recording_command

        async with nullcontext() if read_only else recording_command(self._context, command):
            yield

    async def look(self, job: Job, wait_seconds: float = 0) -> Snapshot:
        job.snapshot = await self._terminals.read(job.handle, wait_seconds)
        return job.snapshot

    async def wait(self, job: Job, seconds: float, enough: Callable[[float], bool], *, kill_on_cancel: bool) -> str:
        """Wait for the exit, the time, or for `enough(seconds of silence)`. Returns the report."""
        try:
            note = await self._wait(job, seconds, enough)
        except asyncio.CancelledError:
            if kill_on_cancel:
                with suppress(WtermError):
                    await asyncio.shield(self._terminals.kill(job.handle))
            raise
        return job.report() + note

    async def _wait(self, job: Job, seconds: float, enough: Callable[[float], bool]) -> str:
        note, last_output = "", time.monotonic()
        deadline = last_output + seconds
        while True:
            before = job.snapshot
            # Each look carries all the output, so a long one is looked at less often.
            interval = 0.1 + len(before.text) / 1_000_000
            snapshot = await self.look(job, max(0, min(interval, deadline - time.monotonic())))
            if snapshot.exit_status is not None:
                return note
            if snapshot.revision != before.revision:
                last_output = time.monotonic()
            if snapshot.user_has_keyboard:  # their time does not count
                await asyncio.sleep(interval)
                last_output = time.monotonic()
                deadline = last_output + seconds
                note = "\n[The user took the keyboard for a while.]"
            elif snapshot.wants_password:
                if not await self._hand_over_for_password(job):
                    return "\n[It asked for a password that no user typed, so it was ended.]"
                last_output = time.monotonic()
                deadline = last_output + max(seconds, 2)
                note = "\n[The user answered a password prompt.]"
            elif time.monotonic() >= deadline or enough(time.monotonic() - last_output):
                return note

    async def _hand_over_for_password(self, job: Job) -> bool:
        with suppress(WtermError):
            asked_at = job.snapshot.revision
            await self._terminals.hand_over(job.handle, "Type the password")
            after = await self._terminals.read(job.handle, 1, asked_at)
            if not after.wants_password or after.revision != asked_at:
                return True
        await self._terminals.kill(job.handle)
        await self.look(job)
        return False

    def _running(self) -> list[Job]:
        return [job for job in self._jobs.values() if job.snapshot.exit_status is None]

    async def _make_room(self) -> None:
        if len(self._running()) >= MAX_RUNNING:
            for job in self._running():
                await self.look(job)
        if len(self._running()) >= MAX_RUNNING:
            raise WtermError(f"{MAX_RUNNING} commands are running. End one with write_to_command and `kill`.")
        ended = [job for job in self._jobs.values() if job.snapshot.exit_status is not None]
        # Forgetting a command ends the children that it left, so those with an `&` go last.
        ended.sort(key=lambda job: bool(_LEAVES_A_CHILD.search(job.command)))
        for job in ended[: max(0, len(self._jobs) + 1 - MAX_REMEMBERED)]:
            await self._release(job)

    async def _release(self, job: Job) -> None:
        del self._jobs[job.number]
        with suppress(WtermError):
            await self._terminals.release(job.handle)

    async def aclose(self) -> None:
        for job in list(self._jobs.values()):
            await self._release(job)
