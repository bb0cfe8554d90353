"""The run_command tool: a bash command in a PTY of its own."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from agent.changes.placeholders import refuse_mask, spells_mask
from agent.changes.reads import sights_of_output
from agent.core.context import Context, current_call
from agent.core.tools import Arguments, Result, tool
from agent.features.shell.job import Job
from agent.features.shell.jobs import Jobs
from agent.policy.authorize import Refused, authorize_command, policy_of
from agent.policy.environment import bash_argv, command_environment
from agent.policy.needs import RunCommand
from agent.protocol.client import NobodyToAsk
from agent.protocol.terminals import Launch, Shell

SNAPSHOT_SECONDS = 2
PROMPT_SECONDS = 2  # the silence after which something that looks like a prompt is taken for one

_PROMPT = re.compile(
    r"""( [>?:$\#] | \((pdb|gdb|lldb)\) | :\ [(\[].*[)\]]  # the last offers a default
        | (\?\ | [\[(]y(es)?/no?\b | press\ (enter|return|any\ key)) .* ) \s*\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_BLOCKED = re.compile(
    r"(?i)read-only file system|network is unreachable|operation not permitted|name resolution|could not resolve"
    r"|name or service not known|nodename nor servname|\b(EROFS|ENETUNREACH|EAI_AGAIN|ENOTFOUND)\b"
)


class RunArguments(Arguments):
    command: str = Field(min_length=1)
    rationale: str = Field("", description="Why, in a sentence; the user reads it")
    citations: list[str] = Field([], description="Files or rules behind it")
    is_read_only: bool | None = None
    is_risky: bool | None = Field(None, description="Destructive or hard to undo")
    uses_pager: bool | None = None
    wait_until_completion: bool = Field(True, description="false for a server or REPL")
    wait_seconds: float = Field(120, gt=0, le=1800)
    outside_sandbox: bool = False


@tool(kind="execute", title=lambda arguments: arguments.command, lean=True)
async def run_command(context: Context, arguments: RunArguments) -> Result:
    """Run a bash command in a new terminal, with the directory and environment of the user's shell; cd and export do
    not carry over. Pagers and editors are off. Read-only commands run at once, others may need approval. One that is
    still running returns a handle."""
    shell = await command_environment(context)
    need = RunCommand(
        arguments.command,
        arguments.is_read_only,
        bool(arguments.is_risky),
        arguments.rationale,
        tuple(arguments.citations),
        may_sandbox=not arguments.outside_sandbox,
    )
    if spells_mask(need.command):
        careful = replace(policy_of(context), mode="ask")  # the mode `all` does not look closely
        if not (await asyncio.to_thread(careful.on_command, need, shell)).read_only:
            refuse_mask(need.command)
    job, report = await _run(context, arguments, need, shell)
    if job.sandboxed and job.snapshot.exit_status:
        report += "\n[It ran in the sandbox: no network, no secret files, no writes outside the project or to .git."
        if blocked := _BLOCKED.search(job.snapshot.text[-20_000:]):
            try:
                again = replace(need, may_sandbox=False, blocked_by=blocked[0])
                job, report = await _run(context, arguments, again, shell)
            except (Refused, NobodyToAsk) as refusal:
                report += f" It was offered again outside. {refusal}]"
        else:
            report += " If that is why it failed, set outside_sandbox to ask the user.]"
    sights = await asyncio.to_thread(tuple, sights_of_output(need.command, Path(shell.cwd), report))
    return Result(report, ok=not job.snapshot.exit_status, sights=sights)


async def _run(context: Context, arguments: RunArguments, need: RunCommand, shell: Shell) -> tuple[Job, str]:
    decision = await authorize_command(context, need, shell)
    launch = Launch(
        bash_argv(need.command, context.root, shell), shell.cwd, shell.env, need.command, current_call.get()
    )
    if decision.sandboxed:
        from agent.policy.sandbox.sandbox import Sandbox

        launch = await context.service(Sandbox).confine(launch)
    jobs, waits = context.service(Jobs), arguments.wait_until_completion
    job = jobs.new(need.command, read_only=decision.read_only, sandboxed=decision.sandboxed, foreground=waits)

    def wants_input(silence: float) -> bool:
        return silence > PROMPT_SECONDS and bool(job.snapshot.full_screen or _PROMPT.search(job.snapshot.text[-200:]))

    async with jobs.recording(job):
        await jobs.start(job, launch)
        seconds = arguments.wait_seconds if waits else SNAPSHOT_SECONDS
        return job, await job.wait(seconds, wants_input, kill_on_cancel=True)
