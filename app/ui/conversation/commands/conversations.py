"""Commands that start, resume, fork and export conversations."""

from collections.abc import Callable
from pathlib import Path

from app.ui.common.format import from_home
from app.ui.conversation.archive import Archive
from app.ui.conversation.commands.dispatch import CommandTable
from app.ui.conversation.dialogs import Dialogs
from app.ui.conversation.editor import Editor
from app.ui.conversation.pane import BoundPane
from app.ui.conversation.session import AgentSession

_LEAVE = "Leave this conversation?"


class ArchiveCommands:
    def __init__(
        self, session: AgentSession, pane: BoundPane, dialogs: Dialogs, editor: Editor, submit: Callable[[str], None]
    ) -> None:
        self._session, self._pane, self._dialogs, self._editor, self._submit = session, pane, dialogs, editor, submit
        self._archive = Archive(session)
        commands = self.new, self.resume, self.fork, self.export, self.switch
        self.table: CommandTable = {command.__name__: command for command in commands}
        self.table["continue"] = self.resume_newest

    async def _leave_for(self, root: Path, conversation: str | None = None) -> bool:
        if leaves := await self._dialogs.may_end(_LEAVE, self._session.running):
            await self._session.open(root, conversation)
        return leaves

    async def new(self, prompt: str) -> None:
        """Start a new conversation"""
        left = await self._leave_for(self._session.root)
        if prompt and left:
            self._submit(prompt)
        elif prompt:
            self._editor.replace(f"/new {prompt}")

    async def resume(self, wanted: str) -> None:
        """Search, resume, fork, export or delete conversations"""
        archive, session = self._archive, self._session
        async with archive.reporting_damage():
            chosen = await (archive.find(wanted) if wanted else self._dialogs.pick_conversation(archive))
            if chosen and not archive.is_open(chosen):
                await self._leave_for(session.root if session.directory else Path(chosen.root), chosen.id)

    async def resume_newest(self, _: str) -> None:
        """Resume this project's newest conversation"""
        async with self._archive.reporting_damage():
            found = await self._archive.search()
            if not found:
                self._session.tell("This project has no conversation yet.")
            elif self._archive.running_in(found[0]):
                self._session.tell("This is the newest conversation.")
            else:
                await self._leave_for(self._session.root, found[0].id)

    async def fork(self, _: str) -> None:
        """Go on in a copy of this conversation"""
        async with self._archive.reporting_damage():
            original = await self._archive.current()
            if await self._dialogs.may_end(_LEAVE, self._session.running):
                await self._session.open(self._session.root, (await self._archive.fork(original)).id)
                self._session.tell("This is now a copy. /resume has the original.")

    async def export(self, place: str) -> None:
        """Write this conversation as Markdown: /export [PATH]"""
        async with self._archive.reporting_damage():
            path = await self._archive.export(await self._archive.current(), place)
            self._session.tell(f"Exported to {from_home(path)}")

    async def switch(self, _: str) -> None:
        """Start a conversation in the active pane's project"""
        if self._pane.root == self._session.root:
            self._session.tell("The active pane is in this conversation's project.")
        else:
            await self._leave_for(self._pane.root)
