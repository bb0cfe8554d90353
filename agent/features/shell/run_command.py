"""The run_command tool: a bash command in a PTY of its own."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from agent.changes.files import ProjectFiles
from agent.changes.read_log import views_of_output
from agent.core.context import current_call
from agent.core.feature import Feature
from agent.core.tools import Arguments, tool
from agent.features.shell.jobs import Job, Jobs
from agent.model.entries import Result
from agent.policy.authorizer import Authorizer, Refused
from agent.policy.environment import ShellEnvironment, bash_argv
from agent.policy.permissions import RunCommand
from agent.policy.sandbox.sandbox import Sandbox
from agent.policy.secrets.shapes import refuse_mask, spells_mask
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


class CommandRunner(Feature):
    def __init__(
        self,
        files: ProjectFiles,
        jobs: Jobs,
        authorizer: Authorizer,
        environment: ShellEnvironment,
        mask: Callable[[str], str],
    ) -> None:
        self._files = files
        self._jobs = jobs
        self._authorizer = authorizer
        self._environment = environment
        self._mask = mask
        self._sandbox: Sandbox | None = None

    @tool(kind="execute", title=lambda arguments: arguments.command, lean=True)
    async def run_command(self, arguments: RunArguments) -> Result:
        """Run a bash command in a new terminal, with the directory and environment of the user's shell; cd and export
        do not carry over. Pagers and editors are off. Read-only commands run at once, others may need approval. One
        that is still running returns a handle."""
        shell = await self._environment.for_commands()
        run = RunCommand(
            arguments.command,
            arguments.is_read_only,
            bool(arguments.is_risky),
            arguments.rationale,
            tuple(arguments.citations),
            may_sandbox=not arguments.outside_sandbox,
        )
        if spells_mask(run.command):
            careful = replace(self._authorizer.policy(), mode="ask")  # the mode `all` does not look closely
            if not (await asyncio.to_thread(careful.on_command, run, shell)).read_only:
                refuse_mask(run.command)
        job, report = await self._run(arguments, run, shell)
        if job.sandboxed and job.snapshot.exit_status:
            report += "\n[It ran in the sandbox: no network, no secret files, no writes outside the project or to .git."
            if blocked := _BLOCKED.search(job.snapshot.text[-20_000:]):
                try:
                    again = replace(run, may_sandbox=False, blocked_by=blocked[0])
                    job, report = await self._run(arguments, again, shell)
                except (Refused, NobodyToAsk) as refusal:
                    report += f" It was offered again outside. {refusal}]"
            else:
                report += " If that is why it failed, set outside_sandbox to ask the user.]"
        views = await asyncio.to_thread(tuple, views_of_output(self._files, run.command, Path(shell.cwd), report))
        return Result(report, ok=not job.snapshot.exit_status, views=views)

    async def _run(self, arguments: RunArguments, run: RunCommand, shell: Shell) -> tuple[Job, str]:
        decision = await self._authorizer.authorize_command(run, shell)
        launch = Launch(
            bash_argv(run.command, self._files.root, shell), shell.cwd, shell.env, run.command, current_call.get()
        )
        if decision.sandboxed:
            policy = self._authorizer.policy()
            self._sandbox = self._sandbox or Sandbox(policy.root, policy.project, self._mask)
            launch = await self._sandbox.confine(launch, policy.settings.writable)
        waits = arguments.wait_until_completion
        job = self._jobs.new(run.command, read_only=decision.read_only, sandboxed=decision.sandboxed, foreground=waits)

        def wants_input(silence: float) -> bool:
            return silence > PROMPT_SECONDS and bool(
                job.snapshot.full_screen or _PROMPT.search(job.snapshot.text[-200:])
            )

        async with self._jobs.recording(job):
            await self._jobs.start(job, launch)
            seconds = arguments.wait_seconds if waits else SNAPSHOT_SECONDS
            return job, await job.wait(seconds, wants_input, kill_on_cancel=True)

    async def aclose(self) -> None:
        await self._jobs.aclose()
        if self._sandbox:
            await self._sandbox.aclose()

    tools = (run_command,)
