"""The state of a debugged program, as the model reads it."""

from contextlib import suppress
from pathlib import Path

from agent.changes.files import ProjectFiles
from agent.features.debug.blocked_thread import LIST_LOCALS, in_frame
from agent.features.debug.session import DebugSession
from agent.features.lsp.text import TextLines, may_quote, read_text
from common.errors import WtermError
from common.rpc import Json
from common.text import at_most

MAX_FRAMES, MAX_VARIABLES, MAX_VALUE_CHARACTERS = 100, 100, 300
_THREAD_BLOCKED = "Unable to find thread"  # as debugpy words it
_AT_A_STOP = 8  # frames; three times as many variables


class StateReporter:
    """Made anew for each call, since the stack holds only until the program runs on."""

    def __init__(self, files: ProjectFiles, session: DebugSession, thread: int | None) -> None:
        self._files, self._session, self._thread = files, session, thread
        self._stack: list[Json] = []

    async def state(self) -> str:
        """Where it is, with what one would ask for next."""
        session = self._session
        if session.ended_by:
            return session.ended_by
        if session.exit_status is not None:
            return f"The program exited with status {session.exit_status}."
        if session.over:
            return "The program has ended." if session.terminated else f"The debugger failed: {session.close_reason}"
        if not (stop := session.stopped):
            return "The program is running. `continue` waits for it again, and `pause` shows where it is."
        frames = await self._frames()
        cause = " ".join(dict.fromkeys(filter(None, (stop.get("text"), stop.get("description")))))
        reason = stop.get("reason", "") + (
            f": {cause}" if cause and stop.get("reason") in ("exception", "signal") else ""
        )
        if not frames:
            return f"Stopped ({reason})."
        index = self._own_frame(frames)
        parts = [f"Stopped ({reason}) in {self._frame_line(frames[index])}", self._source(frames[index])]
        with suppress(WtermError):  # the place is worth telling even so
            if variables := await self._locals(frames[index], 3 * _AT_A_STOP, seconds=5):
                parts.append(f"Locals{f' of frame {index}' if index else ''}:\n{variables}")
        if len(frames) > 1:
            parts.append(f"Stack:\n{self._frame_lines(frames, index + _AT_A_STOP)}")
        return "\n".join(filter(None, parts))

    def misplaced_breakpoints(self) -> str:
        lines = []
        for point, placed in self._session.placements().items():
            place = f"{self._files.label(point.path)}:{point.line}"
            if not placed.get("verified"):
                lines.append(
                    f"The breakpoint at {place} is not set: {placed.get('message') or 'no code is loaded there'}"
                )
            elif placed.get("line", point.line) != point.line:
                lines.append(f"The breakpoint at {place} moved to line {placed['line']}.")
        return "\n".join(lines)

    async def stack(self) -> str:
        text, threads = self._frame_lines(await self._frames(), MAX_FRAMES), await self._session.threads()
        current = await self._session.thread(self._thread)
        others = [f"thread {one['id']}: {one['name']}" for one in threads if one["id"] != current]
        return text + (f"\nOther threads:\n{at_most(others, 50)}" if others else "")

    async def variables(self, frame: int | None, reference: int | None) -> str:
        if reference:
            return await self._members(reference, MAX_VARIABLES) or "No members."
        return await self._locals(await self._frame(frame), MAX_VARIABLES) or "No local variables."

    async def evaluate(self, expression: str, frame: int | None) -> str:
        answer = await self._evaluate(expression, await self._frame(frame))
        return _value(answer, answer["result"], 10_000).strip() or "Done."

    async def _evaluate(self, expression: str, frame: Json, **options: object) -> Json:
        # debugpy's console takes statements too. The others' take the debugger's own commands.
        where = "repl" if self._session.name == "debugpy" else "watch"
        arguments = {"expression": expression, "context": where, **options}
        try:
            return dict(await self._session.request("evaluate", arguments | {"frameId": frame["id"]}))
        except WtermError as error:
            if _THREAD_BLOCKED not in str(error):
                raise
        thread = await self._session.thread(self._thread)
        name = next(one["name"] for one in await self._session.threads() if one["id"] == thread)
        reaching = in_frame(expression, name, await self._frames(), frame)
        return dict(await self._session.request("evaluate", arguments | {"expression": reaching}))

    async def _frames(self) -> list[Json]:
        if not self._stack:
            arguments = {
                "threadId": await self._session.thread(self._thread),
                "startFrame": 0,
                "levels": 10 * MAX_FRAMES,
            }
            self._stack = (await self._session.request("stackTrace", arguments))["stackFrames"]
        return self._stack

    async def _frame(self, index: int | None) -> Json:
        frames = await self._frames()
        if not frames or (index or 0) >= len(frames):
            raise WtermError(f"There is no frame {index or 0}: the stack has {len(frames)}.")
        return frames[self._own_frame(frames) if index is None else index]

    def _own_frame(self, frames: list[Json]) -> int:
        """A crash or a pause often lands in a system library, whose source is not here."""
        with_source = (
            index for index, frame in enumerate(frames) if (path := _path(frame)) and self._files.is_file(path)
        )
        return next(with_source, 0)

    def _frame_line(self, frame: Json) -> str:
        path = _path(frame)
        return str(frame["name"][:200] + (f" at {self._files.label(path)}:{frame['line']}" if path else ""))

    def _frame_lines(self, frames: list[Json], limit: int) -> str:
        return at_most([f"  #{index} {self._frame_line(frame)}" for index, frame in enumerate(frames)], limit)

    def _source(self, frame: Json) -> str:
        if not (path := _path(frame)) or not may_quote(self._files.root, path):
            return ""
        lines, here = TextLines((read_text(self._files, path) or "").rstrip()).lines, frame["line"]
        numbers = range(max(1, here - 2), min(len(lines), here + 2) + 1)
        return "\n".join(f"{'>' if n == here else ' '}{n:5}  {lines[n - 1][:200]}".rstrip() for n in numbers)

    async def _locals(self, frame: Json, limit: int, seconds: float = 30) -> str:
        scopes = (await self._session.request("scopes", {"frameId": frame["id"]}, seconds))["scopes"]
        own = [scope for scope in scopes if scope["name"].lower().startswith(("local", "argument"))]
        try:
            listings = [await self._members(scope["variablesReference"], limit, seconds) for scope in own]
        except WtermError as error:
            if _THREAD_BLOCKED not in str(error):
                raise
            listing = await self._evaluate(LIST_LOCALS, frame, format={"rawString": True})
            return at_most(listing["result"].splitlines(), limit)
        return "\n".join(filter(None, listings))

    async def _members(self, reference: int, limit: int, seconds: float = 30) -> str:
        arguments = {"variablesReference": reference}
        if self._session.name == "lldb":  # it would format every element of a huge array
            arguments |= {"start": 0, "count": 10 * limit}
        members = (await self._session.request("variables", arguments, seconds))["variables"]
        members = [one for one in members if not one["value"].startswith("<module ")]
        return at_most(
            [f"  {one['name']} = {_value(one, one['value'], MAX_VALUE_CHARACTERS)}" for one in members], limit
        )


def _path(frame: Json) -> Path | None:
    path = (frame.get("source") or {}).get("path") or ""
    return Path(path) if path.startswith("/") and "`" not in path else None  # lldb names disassembly `library`symbol`


def _value(about: Json, text: str, limit: int) -> str:
    notes = [about.get("type"), about.get("variablesReference") and f"reference {about['variablesReference']}"]
    shown = text if len(text) <= limit else f"{text[:limit]}…"
    return shown + (f"  ({', '.join(filter(None, notes))})" if any(notes) else "")
