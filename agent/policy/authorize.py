"""Turns a need into leave or a refusal: decides, asks the user where it must, and logs what came of it."""

import asyncio
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from agent.core.context import Context
from agent.features.shell.job import Job
from agent.policy import log
from agent.policy.decide import Decision, Policy
from agent.policy.environment import command_environment
from agent.policy.grants import grants_in, set_grants
from agent.policy.needs import Act, Need, ReadPath, RunCommand
from agent.policy.secrets.masker import Masker
from agent.protocol.client import Approval, NobodyToAsk
from agent.protocol.modes import MODES
from agent.protocol.terminals import Shell
from common.errors import WtermError
from common.folders import cache_dir


class Refused(WtermError):
    pass


def policy_of(context: Context) -> Policy:
    """The rights in force now. A child has no right that one of its ancestors lacks."""
    own = Policy(context.root, context.settings.policy, context.mode, context.planning)
    if not context.parent:
        return own
    above = policy_of(context.parent)
    has_own_root = own.root.is_relative_to(above.root) or own.root.parent == (cache_dir() / "worktrees").resolve()
    return Policy(
        own.root if has_own_root else above.root,
        structs.replace(above.settings, deny=(*above.settings.deny, *own.settings.deny)),
        min(own.mode, above.mode, key=list(MODES).index),
        own.planning or above.planning,
        above.project,
    )


def masker_of(context: Context) -> Masker:
    return context.service(_masker)


def _masker(context: Context) -> Masker:
    if not context.parent:
        return Masker(context.root)
    outer = masker_of(context.parent)
    return outer if context.root == context.parent.root else Masker(context.root, outer)


async def refresh_masker(context: Context, command: str = "") -> None:
    environments = [dict(os.environ)]
    with suppress(WtermError):
        environments.append((await context.client.terminals.shell()).env)
    await asyncio.to_thread(masker_of(context).refresh, *environments, command=command)


async def authorize(context: Context, need: Need) -> None:
    """Return if the policy or the user allows it. Otherwise raise Refused, with words for the model."""
    match need:
        case ReadPath(path):
            approval = Approval("Let the model read this?", context.label(path))
            await _settle(context, "read", approval, lambda policy: policy.on_read(path), slow=False)
        case RunCommand():
            await authorize_command(context, replace(need, may_sandbox=False), await command_environment(context))
        case Act():
            approval = Approval(need.title, need.subject, rationale=need.rationale)
            await _settle(context, need.title, approval, lambda policy: policy.on_act(need), slow=True)


async def authorize_command(context: Context, need: RunCommand, shell: Shell) -> Decision:
    title = "Run it again, outside the sandbox?" if need.blocked_by else "Run this command?"
    approval = Approval(title, need.command, "", shell.cwd, need.rationale, need.citations)
    return await _settle(context, "run", approval, lambda policy: policy.on_command(need, shell), slow=True)


async def authorize_input(context: Context, job: Job, spelled: str, line: str) -> None:
    """Input can make a program do anything, so it is approved like a command. `line` is what deny rules see."""
    title = f"Type this into `{job.command[:60]}`?"

    def decide(policy: Policy) -> Decision:
        decision = policy.on_act(Act(title, spelled, command=line, changes_things=not job.read_only))
        if decision.verdict != "ask":
            return decision
        if job.sandboxed and policy.mode == "sandboxed":
            return Decision("allow", "it runs in the sandbox", sandboxed=True)
        if job.takes_any_input:
            return Decision("allow", "you allow all input to this command")
        return Decision("ask", "input can make a program do anything")

    def always() -> None:
        job.takes_any_input = True

    approval = Approval(title, spelled, always="any input to this command, until it ends")
    await _settle(context, "type", approval, decide, slow=True, always=always)


def why_write_asks(context: Context, path: Path) -> str | None:
    """Why a write to this resolved path needs the user's review, or None. Raises Refused if it may not happen."""
    decision = policy_of(context).on_write(path)
    if decision.verdict == "deny":
        _log(context, "write", context.label(path), "denied", decision.why)
        raise Refused("Nothing can be written in plan mode.")
    return decision.why if decision.verdict == "ask" else None


def log_write(context: Context, paths: Iterable[str], outcome: log.Outcome) -> None:
    """Log what came of a change set. Its review is not the policy's, so the policy has to be told."""
    policy, paths = policy_of(context), list(paths)
    reasons = dict.fromkeys(policy.on_write(Path(path)).why for path in paths[:20])
    _log(context, "write", ", ".join(map(context.label, paths)), outcome, "; ".join(reasons))


async def _settle(
    context: Context,
    action: str,
    approval: Approval,
    decide: Callable[[Policy], Decision],
    *,
    slow: bool,
    always: Callable[[], None] = lambda: None,
) -> Decision:
    async def decided(policy: Policy) -> Decision:
        decision = await asyncio.to_thread(decide, policy) if slow else decide(policy)
        if decision.verdict == "deny":
            _log(context, action, approval.subject, "denied", decision.why)
            raise Refused(f"Refused: {decision.why}. Do not try to reach the same end in another way.")
        return decision

    decision = await decided(policy := policy_of(context))
    if decision.verdict == "allow":
        _log(context, action, approval.subject, "sandboxed" if decision.sandboxed else "allowed", decision.why)
        return decision
    offered = f"{' and '.join(map(str, decision.offer))} in this project" if decision.offer else approval.always
    try:
        verdict = await context.client.approve(structs.replace(approval, reason=decision.why, always=offered))
    except NobodyToAsk as error:
        _log(context, action, approval.subject, "refused", f"nobody to ask; {decision.why}".removesuffix("; "))
        because = f" ({decision.why})" if decision.why else ""
        raise Refused(f"Refused: it needs the user's approval{because}. {error}") from None
    if verdict.answer == "no":
        _log(context, action, approval.subject, "rejected", verdict.comment or decision.why)
        raise Refused(f"The user said no{f': {verdict.comment}' if verdict.comment else '.'}")
    if policy_of(context) != policy:  # plan mode may have been switched on while the question stood
        await decided(policy_of(context))
    remembers = verdict.answer == "always" and bool(offered)
    _log(
        context, action, approval.subject, "always" if remembers else "approved", offered if remembers else decision.why
    )
    if remembers:
        always()
        if decision.offer:
            set_grants(policy.project, [*grants_in(policy.project), *decision.offer])
    return decision


def _log(context: Context, action: str, subject: str, outcome: log.Outcome, why: str) -> None:
    policy = policy_of(context)
    subject, why = (masker_of(context).mask_command(text[: 2 * log.MAX_CHARACTERS]) for text in (subject, why))
    log.record(policy.project, context.conversation.id, policy.mode, action, subject, outcome, why)
