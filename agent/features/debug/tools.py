"""The `debug` tool: what was true in this frame."""

from typing import Literal, Self

from pydantic import Field, model_validator

from agent.changes.placeholders import refuse_mask
from agent.core.tools import Arguments, tool
from agent.features.bridge import Context, authorize, command_environment
from agent.features.debug.adapters import Adapters, Plan
from agent.features.debug.debugger import Debugger
from agent.features.debug.reports import Reporter
from agent.features.debug.session import Breakpoint, Exceptions, Session
from agent.model.entries import Result
from agent.policy.permissions import Action
from common.errors import WtermError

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


@tool(kind="execute", title=_title)
async def debug(context: Context, arguments: DebugArguments) -> Result | str:
    """Debug one Python or compiled (-g) program. launch, continue and steps return at the next stop, with locals.
    pause shows where it hangs. Stop it when done."""
    refuse_mask(arguments.model_dump_json())
    debugger = context.service(Debugger)
    if arguments.action in ("launch", "attach"):
        return await _begin(context, debugger, arguments)
    if arguments.action == "output" and debugger.last:
        debugger.output_told = debugger.last.output_total
        return debugger.last.output.replace("\r\n", "\n") or "The program has printed nothing."
    if arguments.action == "stop":
        return await debugger.stop()
    if arguments.action in _RESUMES and debugger.last and debugger.last.over:  # it ended after the last call
        return await _report(context, debugger, debugger.last, 0)
    session = debugger.session
    if arguments.action == "breakpoints":
        await _authorize_conditions(context, arguments)
        await _set_stops(context, session, arguments)
        return Reporter(context, session, None).misplaced_breakpoints() or "Set."
    if arguments.action in _RESUMES or arguments.action == "pause":
        await _move(context, session, arguments)
        return await _report(context, debugger, session, arguments.wait_seconds)
    return await _inspect(context, debugger, session, arguments)


async def _begin(context: Context, debugger: Debugger, arguments: DebugArguments) -> Result:
    debugger.refuse_a_second()
    plan, points = await _plan(context, arguments), _breakpoints(context, arguments)
    command = plan.subject if plan.request == "launch" else ""
    subject = "\n".join([plan.subject, *_conditions(arguments)])
    if arguments.cwd:
        subject += f"\nin {context.resolve(arguments.cwd)}"
    title = "Run this under a debugger?" if command else "Attach a debugger to this?"
    await authorize(
        context, Action(title, subject, grant=f"debug {command}" if subject == command else "", command=command)
    )
    session = await debugger.begin(plan, points, arguments.exceptions or "uncaught")
    result = await _report(context, debugger, session, arguments.wait_seconds if command or points else 0)
    notes = [result.text, Reporter(context, session, None).misplaced_breakpoints(), plan.note]
    return Result("\n".join(filter(None, notes)), result.ok)


async def _plan(context: Context, arguments: DebugArguments) -> Plan:
    adapters = Adapters(context.root, context.settings.debug, (await command_environment(context)).env)
    if arguments.action == "attach":
        return (
            adapters.attach_to_port(arguments.port)
            if arguments.port
            else adapters.attach_to_process(arguments.pid or 0)
        )
    if not (cwd := context.resolve(arguments.cwd)).is_dir():
        raise WtermError(f"There is no folder {arguments.cwd}.")
    if arguments.module:
        return adapters.launch_module(arguments.module, arguments.args, cwd)
    return adapters.launch(context.resolve(arguments.program), arguments.args, cwd)


def _breakpoints(context: Context, arguments: DebugArguments) -> list[Breakpoint]:
    points = [Breakpoint(context.resolve(one.path), one.line, one.condition) for one in arguments.breakpoints or ()]
    if missing := [context.label(point.path) for point in points if not point.path.is_file()]:
        raise WtermError(f"There is no file {missing[0]} to put a breakpoint in.")
    return points


def _conditions(arguments: DebugArguments) -> list[str]:
    """A condition is code that the program will run, so it is approved like an expression."""
    return [
        f"at {one.path}:{one.line}, stop if {one.condition}" for one in arguments.breakpoints or () if one.condition
    ]


async def _authorize_conditions(context: Context, arguments: DebugArguments) -> None:
    if conditions := _conditions(arguments):
        await authorize(context, Action("Evaluate these conditions in the debugged program?", "\n".join(conditions)))


async def _set_stops(context: Context, session: Session, arguments: DebugArguments) -> None:
    if arguments.breakpoints is not None:
        await session.set_breakpoints(_breakpoints(context, arguments))
    if arguments.exceptions:
        await session.set_exceptions(arguments.exceptions)


async def _move(context: Context, session: Session, arguments: DebugArguments) -> None:
    if arguments.action == "pause":
        if not session.stopped:
            await session.pause(arguments.thread)
        return
    if context.planning:
        raise WtermError("The program cannot run on in plan mode.")
    await _authorize_conditions(context, arguments)
    await _set_stops(context, session, arguments)
    if session.stopped and session.stop_was_told:
        await session.resume(_RESUMES[arguments.action], arguments.thread)
    elif not session.stopped and arguments.action != "continue":
        raise WtermError("The program is running. Pause it first.")


async def _inspect(context: Context, debugger: Debugger, session: Session, arguments: DebugArguments) -> str:
    if not session.stopped:
        raise WtermError("The program is running. Pause it first.")
    reporter = Reporter(context, session, arguments.thread)
    if arguments.action == "evaluate":
        await authorize(context, Action("Evaluate this in the debugged program?", arguments.expression))
        return await reporter.evaluate(arguments.expression, arguments.frame) + _new_output(debugger, session)
    if arguments.action == "stack":
        return await reporter.stack()
    return await reporter.variables(arguments.frame, arguments.reference)


async def _report(context: Context, debugger: Debugger, session: Session, seconds: float) -> Result:
    await session.wait(seconds)
    session.stop_was_told = bool(session.stopped)
    state = await Reporter(context, session, None).state()
    failed = bool(session.close_reason) and not session.terminated and session.exit_status is None
    return Result(state + _new_output(debugger, session), ok=not failed)


def _new_output(debugger: Debugger, session: Session) -> str:
    untold, debugger.output_told = session.output_total - debugger.output_told, session.output_total
    if not untold:
        return ""
    heading = "Output (its end; `output` has more)" if untold > _NEW_OUTPUT_CHARACTERS else "Output"
    text = session.output[-min(untold, _NEW_OUTPUT_CHARACTERS) :].replace("\r\n", "\n").rstrip()
    return f"\n{heading}:\n{text}"
