"""Turns a need into leave or a refusal."""

from dataclasses import dataclass
from pathlib import Path

from agent.context import Context
from agent.host import Approval
from agent.policy.needs import Act, Need, ReadPath, RunCommand
from agent.running.jobs import Job
from agent.terminals import Shell
from index.common.errors import WtermError
from index.common.secret_files import is_secret


class Refused(WtermError):
    pass


async def authorize(context: Context, need: Need) -> None:
    """Return if the policy or the user allows it. Otherwise raise Refused, with words for the model."""
    if context.mode == "all":
        return
    if isinstance(need, ReadPath) and need.path.is_relative_to(context.root) and not is_secret(need.path):
        return
    verdict = await context.host.approve(Approval("Allow this?", str(need)))
    if verdict.answer == "no":
        raise Refused(f"The user said no. {verdict.comment}")


def why_write_asks(context: Context, path: Path) -> str | None:
    """Why a write to this resolved path needs the user's review, or None. Raises Refused if it may not happen."""
    if context.planning:
        raise Refused("Nothing can be written in plan mode.")
    if context.mode == "all":
        return None
    if not path.is_relative_to(context.root) or is_secret(path) or ".git" in path.parts:
        return "it is not an ordinary file of the project"
    return "edits need approval in this mode" if context.mode == "ask" else None


@dataclass(frozen=True)
class Decision:
    read_only: bool = False
    sandboxed: bool = False


async def authorize_command(context: Context, need: RunCommand, shell: Shell) -> Decision:
    if context.mode != "all":
        approval = Approval("Run this command?", need.command, "", shell.cwd, need.rationale, need.citations)
        verdict = await context.host.approve(approval)
        if verdict.answer == "no":
            raise Refused(f"The user said no. {verdict.comment}")
    return Decision()


async def authorize_input(context: Context, job: Job, spelled: str, line: str) -> None:
    await authorize(context, Act(f"Type this into {job.command}?", spelled, command=line))
