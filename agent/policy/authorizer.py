"""Grants or refuses a permission: decides, asks the user where it must, and logs what came of it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from msgspec import structs

from agent.policy import log
from agent.policy.decide import ON_REAL_PROJECT, Decision, Policy
from agent.policy.environment import ShellEnvironment
from agent.policy.grants import Grant, grants_in, refusal_of, set_grants
from agent.policy.permissions import Action, Permission, ReadPath, RunCommand
from agent.protocol.client import Approval, Client, NobodyToAsk
from agent.protocol.diffs import shown_path
from agent.protocol.modes import MODES
from agent.protocol.terminals import Shell
from common.errors import WtermError
from common.folders import data_dir


class Refused(WtermError):
    pass


class RunningCommand(Protocol):
    command: str
    read_only: bool
    sandboxed: bool
    takes_any_input: bool


class Authorizer:
    """One conversation's. `own_policy` gives its policy as it is now. A child agent's has a `parent`."""

    def __init__(
        self,
        own_policy: Callable[[], Policy],
        client: Client,
        environment: ShellEnvironment,
        mask_command: Callable[[str], str],
        conversation_id: str,
        parent: "Authorizer | None" = None,
    ) -> None:
        self._own_policy = own_policy
        self._client = client
        self._environment = environment
        self._mask_command = mask_command
        self._conversation_id = conversation_id
        self._parent = parent

    def policy(self) -> Policy:
        """The rights in force now. A child has no right that one of its ancestors lacks."""
        own = self._own_policy()
        if not self._parent:
            return own
        above = self._parent.policy()
        has_own_root = own.root.is_relative_to(above.root) or own.root.is_relative_to(data_dir().resolve() / "drafts")
        mode = min(own.mode, above.mode, key=list(MODES).index)
        return replace(
            own,
            root=own.root if has_own_root else above.root,
            settings=structs.replace(above.settings, deny=(*above.settings.deny, *own.settings.deny)),
            mode="ask" if mode == "draft" and not own.drafted else mode,
            planning=own.planning or above.planning,
            origin=above.project,
        )

    async def authorize(self, permission: Permission) -> None:
        """Return if the policy or the user allows it. Otherwise raise Refused, with words for the model."""
        match permission:
            case ReadPath(path):
                approval = Approval("Let the model read this?", self._label(path))
                await self._settle("read", approval, lambda policy: policy.on_read(path), slow=False)
            case RunCommand():
                await self.authorize_command(
                    replace(permission, may_sandbox=False), await self._environment.for_commands()
                )
            case Action():
                approval = Approval(permission.title, permission.subject, rationale=permission.rationale)
                never = refusal_of(permission.grant) if permission.offers_never else None
                await self._settle(
                    permission.title, approval, lambda policy: policy.on_action(permission), slow=True, never=never
                )

    async def authorize_command(
        self,
        run: RunCommand,
        shell: Shell,
        leaving_draft: Callable[[], Awaitable[str]] | None = None,
        *,
        is_editable: bool = False,
    ) -> Decision:
        """`leaving_draft` comes before the question whether it may act on the real project, and may add a warning."""
        title = "Run it again, outside the sandbox?" if run.blocked_by else "Run this command?"
        approval = Approval(title, run.command, "", shell.cwd, run.rationale, run.citations, is_editable=is_editable)
        decision = await self._settle(
            "run", approval, lambda policy: policy.on_command(run, shell), slow=True, leaving_draft=leaving_draft
        )
        if edited := decision.edited:  # it runs where the question said, and deny rules still hold
            found = await asyncio.to_thread(self.policy().on_command, replace(run, command=edited), shell)
            self._refuse_if_denied("run", edited, found)
            self._log("run", edited, "approved", "you edited it")
        return decision

    async def authorize_input(self, job: RunningCommand, spelled: str, line: str) -> None:
        """Input can make a program do anything, so it is approved like a command. `line` is what deny rules see."""
        title = f"Type this into `{job.command[:60]}`?"

        def decide(policy: Policy) -> Decision:
            decision = policy.on_action(Action(title, spelled, command=line, changes_things=not job.read_only))
            if decision.verdict != "ask":
                return decision
            if job.sandboxed and policy.mode in ("sandboxed", "draft"):
                return Decision("allow", "it runs in the sandbox", sandboxed=True)
            if job.takes_any_input:
                return Decision("allow", "you allow all input to this command")
            return Decision("ask", "input can make a program do anything")

        def always() -> None:
            job.takes_any_input = True

        approval = Approval(title, spelled, always="any input to this command, until it ends")
        await self._settle("type", approval, decide, slow=True, always=always)

    def note_on_real_project(self) -> str:
        """For the result of an action that no draft covers."""
        return f"\n[{ON_REAL_PROJECT.capitalize()}.]" if self.policy().drafted else ""

    def why_write_asks(self, path: Path) -> str | None:
        """Why a write to this resolved path needs the user's review, or None. Raises Refused if it may not happen."""
        decision = self.policy().on_write(path)
        if decision.verdict == "deny":
            self._log("write", self._label(path), "denied", decision.why)
            raise Refused("Nothing can be written in plan mode.")
        return decision.why if decision.verdict == "ask" else None

    def log_write(self, paths: Iterable[str], outcome: log.Outcome) -> None:
        """Log what came of a change set. Its review is not the policy's, so the policy has to be told."""
        policy, paths = self.policy(), list(paths)
        reasons = dict.fromkeys(policy.on_write(Path(path)).why for path in paths[:20])
        self._log("write", ", ".join(map(self._label, paths)), outcome, "; ".join(reasons))

    async def _settle(
        self,
        action: str,
        approval: Approval,
        decide: Callable[[Policy], Decision],
        *,
        slow: bool,
        always: Callable[[], None] = lambda: None,
        never: Grant | None = None,
        leaving_draft: Callable[[], Awaitable[str]] | None = None,
    ) -> Decision:
        async def decided(policy: Policy) -> Decision:
            decision = await asyncio.to_thread(decide, policy) if slow else decide(policy)
            self._refuse_if_denied(action, approval.subject, decision)
            return decision

        decision = await decided(policy := self.policy())
        if decision.verdict == "allow":
            self._log(action, approval.subject, "sandboxed" if decision.sandboxed else "allowed", decision.why)
            return decision
        offered = f"{' and '.join(map(str, decision.offer))} in this project" if decision.offer else approval.always
        if decision.outside_draft and leaving_draft:
            approval = structs.replace(approval, title="Run this on the real project?")
            decision = replace(decision, why="; ".join(filter(None, (decision.why, await leaving_draft()))))
        try:
            asked = structs.replace(
                approval, reason=decision.why, always=offered, offers_never=bool(never), follows_mode=True
            )
            verdict = await self._client.approve(asked)
        except NobodyToAsk as error:
            self._log(action, approval.subject, "refused", f"nobody to ask; {decision.why}".removesuffix("; "))
            because = f" ({decision.why})" if decision.why else ""
            raise Refused(f"Refused: it needs the user's approval{because}. {error}") from None
        if verdict.answer == "again":
            return await self._settle(
                action, approval, decide, slow=slow, always=always, never=never, leaving_draft=leaving_draft
            )
        if verdict.answer == "never" and never:
            set_grants(policy.project, [*grants_in(policy.project), never])
        if verdict.answer in ("no", "never"):
            self._log(action, approval.subject, "rejected", verdict.comment or decision.why)
            raise Refused(f"The user said no{f': {verdict.comment}' if verdict.comment else '.'}")
        if self.policy() != policy:  # plan mode may have been switched on while the question was open
            await decided(self.policy())
        if approval.is_editable and verdict.edited not in ("", approval.subject):
            return replace(decision, read_only=False, edited=verdict.edited)
        remembers = verdict.answer == "always" and bool(offered)
        self._log(
            action,
            approval.subject,
            "always" if remembers else "approved",
            offered if remembers else decision.why,
        )
        if remembers:
            always()
            if decision.offer:
                set_grants(policy.project, [*grants_in(policy.project), *decision.offer])
        return decision

    def _refuse_if_denied(self, action: str, subject: str, decision: Decision) -> None:
        if decision.verdict == "deny":
            self._log(action, subject, "denied", decision.why)
            raise Refused(f"Refused: {decision.why}. Do not try to reach the same end in another way.")

    def _log(self, action: str, subject: str, outcome: log.Outcome, why: str) -> None:
        policy = self.policy()
        subject, why = (self._mask_command(text[: 2 * log.MAX_CHARACTERS]) for text in (subject, why))
        log.record(policy.project, self._conversation_id, policy.mode, action, subject, outcome, why)

    def _label(self, path: Path | str) -> str:
        return shown_path(str(path), self._own_policy().root)
