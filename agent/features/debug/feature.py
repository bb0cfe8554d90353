"""The `debug` tool, `/debug-stop` and the doctor's lines on debuggers."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from agent.changes.workspace import AgentWorkspace
from agent.core.context import Context
from agent.core.feature import Feature, command
from agent.core.tools import Arguments, tool
from agent.features.debug.adapters import GET_DEBUGPY, GET_NATIVE, Adapters, DebugTarget
from agent.features.debug.debugger import Debugger
from agent.features.debug.reports import StateReporter
from agent.features.debug.session import Breakpoint, DebugSession, Exceptions
from agent.features.debug.settings import DebugSettings
from agent.model.entries import Result
from agent.policy.authorizer import Authorizer
from agent.policy.environment import ShellEnvironment
from agent.policy.permissions import Action
from agent.policy.secrets.shapes import refuse_mask
from common.errors import WtermError
from common.health import Check
from common.processes import StdioProgram

_RESUMES = {"continue": "continue", "step_over": "next", "step_in": "stepIn", "step_out": "stepOut"}
_NEW_OUTPUT_CHARACTERS = 4000


class BreakpointArguments(Arguments):
    path: str
    line: int = Field(ge=1)
    condition: str = ""


class DebugArguments(Arguments):
    action: Literal[
        "launch", "attach", "breakpoints", "continue", "step_over", "step_in", "step_out", "pause",
        "stack", "variables", "evaluate", "output", "stop",
    ]  # fmt: skip
    program: str = ""
    module: str = Field("", description="Instead of program, as in python -m")
    args: tuple[str, ...] = ()
    cwd: str = ""
    breakpoints: list[BreakpointArguments] | None = Field(None, max_length=200, description="Replaces all")
    exceptions: Exceptions | None = None
    pid: int | None = Field(None, ge=1)
    port: int | None = Field(None, ge=1, le=65535, description="Of debugpy --listen")
    expression: str = ""
    frame: int | None = Field(None, ge=0)
    thread: int | None = None
    reference: int | None = Field(None, description="A variable to expand")
    wait_seconds: float = Field(15, ge=0, le=600)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.action == "launch" and bool(self.program) == bool(self.module):
            raise ValueError("launch needs either `program` or `module`")
        if self.action == "attach" and bool(self.pid) == bool(self.port):
            raise ValueError("attach needs either `pid` or `port`")
        if self.action == "evaluate" and not self.expression.strip():
            raise ValueError("evaluate needs `expression`")
        if self.action == "breakpoints" and self.breakpoints is None and not self.exceptions:
            raise ValueError("give `breakpoints` or `exceptions`")
        return self


def _title(arguments: DebugArguments) -> str:
    if arguments.action == "launch":
        return " ".join(["Debug", arguments.program or arguments.module, *arguments.args])
    if arguments.action == "attach":
        return f"Debug process {arguments.pid}" if arguments.pid else f"Debug on port {arguments.port}"
    return f"Debugger: {arguments.action.replace('_', ' ')} {arguments.expression}".strip()


def _conditions(arguments: DebugArguments) -> list[str]:
    """A condition is code that the program will run, so it is approved like an expression."""
    return [
        f"at {one.path}:{one.line}, stop if {one.condition}" for one in arguments.breakpoints or () if one.condition
    ]


def _new_output(session: DebugSession) -> str:
    unreported, session.output_reported = session.output_total - session.output_reported, session.output_total
    if not unreported:
        return ""
    heading = "Output (its end; `output` has more)" if unreported > _NEW_OUTPUT_CHARACTERS else "Output"
    text = session.output[-min(unreported, _NEW_OUTPUT_CHARACTERS) :].replace("\r\n", "\n").rstrip()
    return f"\n{heading}:\n{text}"


class Debug(Feature):
    def __init__(
        self,
        context: Context,
        workspace: AgentWorkspace,
        settings: Callable[[], DebugSettings],
        authorizer: Authorizer,
        environment: ShellEnvironment,
    ) -> None:
        self._context, self._workspace, self._files, self._settings = context, workspace, workspace.files, settings
        self._authorizer, self._environment = authorizer, environment
        self.debugger = Debugger(context.emit)
        self._is_sandboxed = False  # the program that is being debugged

    @tool(kind="execute", title=_title)
    async def debug(self, arguments: DebugArguments) -> Result | str:
        """Debug one Python or compiled (-g) program. launch, continue and steps return at the next stop, with
        locals. pause shows where it hangs. Stop it when done."""
        refuse_mask(arguments.model_dump_json())
        last = self.debugger.last
        if arguments.action in ("launch", "attach"):
            return await self._begin(arguments)
        if arguments.action == "output" and last:
            last.output_reported = last.output_total
            return last.output.replace("\r\n", "\n") or "The program has printed nothing."
        if arguments.action == "stop":
            return await self.debugger.stop()
        if arguments.action in _RESUMES and last and last.over:  # it ended after the last call
            return await self._report(last, 0)
        session = self.debugger.session
        if arguments.action == "breakpoints":
            await self._authorize_conditions(arguments)
            await self._set_stops(session, arguments)
            return StateReporter(self._files, session, None).misplaced_breakpoints() or "Set."
        if arguments.action in _RESUMES or arguments.action == "pause":
            await self._move(session, arguments)
            return await self._report(session, arguments.wait_seconds)
        return await self._inspect(session, arguments)

    async def _begin(self, arguments: DebugArguments) -> Result:
        self.debugger.refuse_if_active()
        target, points = await self._target(arguments), self._breakpoints(arguments)
        command = target.subject if target.request == "launch" else ""
        subject = "\n".join([target.subject, *_conditions(arguments)])
        if arguments.cwd:
            subject += f"\nin {self._files.resolve(arguments.cwd)}"
        title = "Run this under a debugger?" if command else "Attach a debugger to this?"
        self._is_sandboxed = bool(command) and self._workspace.confines_programs
        grant = f"debug {command}" if subject == command else ""
        await self._authorize(Action(title, subject, grant=grant, command=command, on_real_project=not command))
        if command and isinstance(target.endpoint, StdioProgram):
            target = replace(target, endpoint=await self._workspace.program(target.endpoint, online=True))
        session = await self.debugger.begin(
            target, points, arguments.exceptions or "uncaught", self._settings().ttl_seconds
        )
        result = await self._report(session, arguments.wait_seconds if command or points else 0)
        notes = [result.text, StateReporter(self._files, session, None).misplaced_breakpoints(), target.note]
        return Result("\n".join(filter(None, notes)), result.ok)

    async def _target(self, arguments: DebugArguments) -> DebugTarget:
        adapters = Adapters(self._files, self._settings(), (await self._environment.for_commands()).env)
        if arguments.action == "attach" and arguments.port:
            return adapters.attach_to_port(arguments.port)
        if arguments.action == "attach" and arguments.pid:
            return adapters.attach_to_process(arguments.pid)
        if not self._files.is_dir(cwd := self._files.resolve(arguments.cwd)):
            raise WtermError(f"There is no folder {arguments.cwd}.")
        if arguments.module:
            return adapters.launch_module(arguments.module, arguments.args, cwd)
        return adapters.launch(self._files.resolve(arguments.program), arguments.args, cwd)

    def _breakpoints(self, arguments: DebugArguments) -> list[Breakpoint]:
        points = [
            Breakpoint(self._files.resolve(one.path), one.line, one.condition) for one in arguments.breakpoints or ()
        ]
        if missing := [self._files.label(point.path) for point in points if not self._files.is_file(point.path)]:
            raise WtermError(f"There is no file {missing[0]} to put a breakpoint in.")
        return points

    async def _authorize(self, action: Action) -> None:
        await self._authorizer.authorize(replace(action, sandboxed=self._is_sandboxed))

    async def _authorize_conditions(self, arguments: DebugArguments) -> None:
        if conditions := _conditions(arguments):
            await self._authorize(Action("Evaluate these conditions in the debugged program?", "\n".join(conditions)))

    async def _set_stops(self, session: DebugSession, arguments: DebugArguments) -> None:
        if arguments.breakpoints is not None:
            await session.set_breakpoints(self._breakpoints(arguments))
        if arguments.exceptions:
            await session.set_exceptions(arguments.exceptions)

    async def _move(self, session: DebugSession, arguments: DebugArguments) -> None:
        if arguments.action == "pause":
            if not session.stopped:
                await session.pause(arguments.thread)
            return
        if self._context.planning:
            raise WtermError("The program cannot run on in plan mode.")
        await self._authorize_conditions(arguments)
        await self._set_stops(session, arguments)
        if session.stopped and session.stop_reported:
            await session.resume(_RESUMES[arguments.action], arguments.thread)
        elif not session.stopped and arguments.action != "continue":
            raise WtermError("The program is running. Pause it first.")

    async def _inspect(self, session: DebugSession, arguments: DebugArguments) -> str:
        if not session.stopped:
            raise WtermError("The program is running. Pause it first.")
        reporter = StateReporter(self._files, session, arguments.thread)
        if arguments.action == "evaluate":
            await self._authorize(Action("Evaluate this in the debugged program?", arguments.expression))
            return await reporter.evaluate(arguments.expression, arguments.frame) + _new_output(session)
        if arguments.action == "stack":
            return await reporter.stack()
        return await reporter.variables(arguments.frame, arguments.reference)

    async def _report(self, session: DebugSession, seconds: float) -> Result:
        await session.wait(seconds)
        session.stop_reported = bool(session.stopped)
        state = await StateReporter(self._files, session, None).state()
        failed = bool(session.close_reason) and not session.terminated and session.exit_status is None
        return Result(state + _new_output(session), ok=not failed)

    @command("debug-stop")
    async def debug_stop(self, text: str) -> str:
        """End the program that the agent is debugging"""
        return await self.debugger.stop()

    def checks(self) -> Iterator[Check]:
        adapters = Adapters(self._files, self._settings(), os.environ)
        try:
            adapters.debugpy()
            yield Check(True, "python debugger", "debugpy")
        except WtermError:
            yield Check(False, "python debugger", "debugpy is not installed", GET_DEBUGPY)
        try:
            name, argv = adapters.native()
            yield Check(True, "native debugger", f"{name} ({argv[0]})")
        except WtermError:
            yield Check(False, "native debugger", "none was found", GET_NATIVE)

    async def aclose(self) -> None:
        await self.debugger.aclose()

    tools = (debug,)
    commands = (debug_stop,)
