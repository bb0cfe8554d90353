"""What a draft adds to every call and turn, `/draft`, `/forward`, `/sandbox`, and the doctor's line on drafts."""

import shlex
from collections.abc import Iterator

from agent.changes.drafts.store import open_drafts
from agent.changes.workspace import AgentWorkspace
from agent.core.context import Context
from agent.core.feature import Feature, command
from agent.features.drafts.drafting import Drafting
from agent.policy.grants import Grant, grants_in, set_grants
from agent.policy.sandbox.access import KINDS, need_of
from agent.policy.sandbox.availability import REMEDY, why_no_drafts
from agent.protocol.events import Indicator
from common.errors import WtermError
from common.health import Check
from common.text import counted


class Drafts(Feature):
    """`drafting` and `workspace` may be the parent's, which then reviews and closes them."""

    def __init__(self, context: Context, drafting: Drafting, workspace: AgentWorkspace, is_owner: bool) -> None:
        self._context, self._drafting, self._workspace, self._is_owner = context, drafting, workspace, is_owner
        if is_owner:
            workspace.on_move.append(self._stop_forwarding)

    def start_turn(self) -> None:
        if self._is_owner:
            self._drafting.start_turn()

    async def before_call(self) -> None:
        await self._drafting.prepare()

    async def after_call(self) -> str:
        return await self._drafting.after_call()

    async def finish_work(self) -> None:
        if self._is_owner:
            await self._drafting.finish_work()

    async def aclose(self) -> None:
        if self._is_owner:
            await self._drafting.aclose()

    @command("draft")
    async def draft(self, text: str) -> str:
        """Review this conversation's draft"""
        if text:
            raise WtermError("Say /draft for this conversation's, or /drafts to choose another.")
        await self._drafting.review_now()
        return ""

    @command("forward")
    async def forward(self, text: str) -> str:
        """Reach the sandbox's servers from your machine: /forward [PORT], /forward stop"""
        if text == "stop":
            await self._stop_forwarding()
            return "No port is forwarded."
        sandbox = self._workspace.sandbox
        if not sandbox or not (network := sandbox.network):
            raise WtermError("No command has run in the sandbox, so it has no servers.")
        if text and not (text.isdecimal() and len(text) < 6 and 0 < int(text) < 65_536):
            raise WtermError("Say /forward, or /forward and a port, as in /forward 3000.")
        if not (ports := [int(text)] if text else network.listening()):
            raise WtermError("Nothing is listening in the sandbox.")
        lines = [f"Port {port} of the sandbox is at http://127.0.0.1:{await network.forward(port)}" for port in ports]
        shown = ", ".join(map(str, network.forwarded.values()))
        self._context.emit(Indicator("forward", f"Forwarding {shown}", "/forward stop"))
        return "\n".join(lines)

    @command("sandbox")
    async def sandbox(self, text: str) -> str:
        """Show what is let into the sandbox; /sandbox 5432, .env or $NAME lets that in, for this project"""
        root, access = self._context.root, self._workspace.access
        try:
            needs = [need_of(word, root) for word in shlex.split(text)]
        except ValueError as error:
            raise WtermError(f"That cannot be read: {error}.") from None
        if needs:
            set_grants(root, [*grants_in(root), *(Grant("act", shlex.join(["sandbox", *need])) for need in needs)])
            access.forget()
        lines = [f"{kind.title()}s: {', '.join(names)}" for kind in KINDS if (names := access.granted(kind))]
        return "\n".join([*lines, "/allowed forget N takes one back."]) if lines else "Nothing is let into the sandbox."

    def checks(self) -> Iterator[Check]:
        if why := why_no_drafts(self._context.root):
            yield Check(False, "drafts", f"{why}, so the panel's default mode is `ask`", REMEDY)
        else:
            yield Check(True, "drafts", f"overlays work; {counted(len(open_drafts(self._context.root)), 'open draft')}")

    async def _stop_forwarding(self) -> None:
        if (sandbox := self._workspace.sandbox) and sandbox.network and sandbox.network.forwarded:
            sandbox.network.stop_forwarding()
            self._context.emit(Indicator("forward", ""))

    commands = (draft, forward, sandbox)
