"""A draft in which another program works, with the user's own home and network."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from agent.changes.drafts import store
from agent.changes.drafts.draft import Draft
from agent.changes.drafts.pending import pending_in
from agent.changes.undo.recorder import to_the_end
from agent.changes.workspace import AgentWorkspace
from agent.policy.decide import Decision, Policy
from agent.policy.permissions import Action
from agent.policy.places import is_drafted
from agent.policy.sandbox.availability import why_no_drafts
from agent.policy.settings import PolicySettings
from agent.protocol.terminals import Launch
from common.errors import WtermError
from common.secret_files import is_secret

FOLLOW_SECONDS = 0.4


class ProgramDraft:
    def __init__(self, workspace: AgentWorkspace, draft: Draft) -> None:
        self.workspace, self.draft = workspace, draft
        self.held = ""  # what it holds, as of the last `has_news` or its closing
        self._seen = ""

    async def placed(self, launch: Launch) -> Launch:
        return await self.workspace.placed(launch, Decision("allow", ""))

    def takes_unasked(self, name: str) -> bool:
        """Whether a write there is one for the draft's review alone."""
        path = self.workspace.files.resolve(name)
        return is_drafted(path, self.draft.root) and not is_secret(path)

    async def catch_up(self) -> None:
        """On another branch, the user's files are not merged in until its review has asked."""

        def catch_up() -> None:
            if self.draft.moved_to() is None:
                self.draft.catch_up()

        await to_the_end(catch_up)
        self.workspace.files.forget_links()

    @asynccontextmanager
    async def following(self, on_excess: Callable[[str], None]) -> AsyncIterator[None]:
        """Nobody says when the program is about to look, so it is kept current all the time."""

        async def follow() -> None:
            loop, rest = asyncio.get_running_loop(), FOLLOW_SECONDS
            while True:
                await asyncio.sleep(rest)
                started = loop.time()
                with suppress(WtermError, OSError):  # its review meets the same fault, and reports it
                    await self.catch_up()
                    if all(excess := await self.workspace.excess()):
                        on_excess(excess[0])
                rest = max(FOLLOW_SECONDS, 20 * (loop.time() - started))

        await self.catch_up()
        following = asyncio.create_task(follow())
        try:
            yield
        finally:
            following.cancel()
            await asyncio.wait([following])

    async def has_news(self, title: str = "") -> bool:
        """Whether it has changes that it did not have when this was last asked."""

        def look() -> str:
            with self.draft.changing() as stored:
                stored.title = stored.title or " ".join(title.split())[:100]
            pending = pending_in(self.draft)
            self.held = pending.held
            return pending.signature if pending.held else ""

        before, self._seen = self._seen, await asyncio.to_thread(look)
        return self._seen not in ("", before)


async def _refuse(_: Action) -> None:
    raise WtermError("This draft has no sandbox.")


@asynccontextmanager
async def worktree_draft(root: Path, title: str, existing: str = "") -> AsyncIterator[ProgramDraft]:
    """For a machine with no overlay. `existing` is the id of one to go on in."""
    workspace = AgentWorkspace(root, lambda: Policy(root), _refuse, str)
    real = workspace.real
    draft = await to_the_end(
        lambda: Draft(real, store.folder_of(root, existing)) if existing else Draft.create(real, title, kind="worktree")
    )
    try:
        yield ProgramDraft(workspace, draft)
    finally:
        await to_the_end(lambda: store.close_draft(draft))


@asynccontextmanager
async def program_draft(
    root: Path, title: str, env: Mapping[str, str], settings: PolicySettings, existing: Path | None = None
) -> AsyncIterator[ProgramDraft]:
    """A new one, or that in the folder `existing`. It is deleted afterwards only if it has no changes."""

    if why := await asyncio.to_thread(why_no_drafts, root):
        raise WtermError(f"There are no drafts here: {why}. `wterm doctor` has the remedy.")
    workspace = AgentWorkspace(root, lambda: Policy(root, settings), _refuse, str)
    draft = await to_the_end(
        lambda: Draft(workspace.real, existing) if existing else Draft.create(workspace.real, title)
    )
    opened = ProgramDraft(workspace, draft)
    try:
        if draft.record.kind != "overlay":
            raise WtermError(f"That draft is the git worktree {draft.layer.top}. Run it there.")
        await workspace.enter(draft, env)
        yield opened
    finally:
        await workspace.aclose()
        opened.held = await to_the_end(lambda: store.close_draft(draft))
