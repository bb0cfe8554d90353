"""Commands on what a conversation holds: the next prompt, running commands and child agents."""

import asyncio

from agent.protocol.prompts import read_image
from app.ui.common.choice import Choice
from app.ui.common.format import from_home
from app.ui.common.workers import edit_copy
from app.ui.conversation import images
from app.ui.conversation.attachments import Attachments
from app.ui.conversation.commands.dispatch import CommandTable
from app.ui.conversation.dialogs import Dialogs
from app.ui.conversation.editor import Editor
from app.ui.conversation.requests import RequestQueue
from app.ui.conversation.session import AgentSession
from app.ui.conversation.transcript import child_state
from common.errors import WtermError


class ContentCommands:
    def __init__(
        self, session: AgentSession, dialogs: Dialogs, editor: Editor, attachments: Attachments, requests: RequestQueue
    ) -> None:
        self._session, self._dialogs, self._editor = session, dialogs, editor
        self._attachments, self._requests = attachments, requests
        commands = self.image, self.edit, self.take, self.children, self.rules, self.history
        self.table: CommandTable = {command.__name__: command for command in commands}

    async def image(self, place: str) -> None:
        """Attach an image: /image PATH, or the clipboard's"""
        if place:
            path = images.named_path(place, self._session.folder)
            self._attachments.add(path.name, await asyncio.to_thread(read_image, path))
        else:
            self._attachments.add("image from the clipboard", await asyncio.to_thread(images.clipboard_image))

    async def edit(self, _: str) -> None:
        """Write the prompt in your editor"""
        edited = await edit_copy(
            self._dialogs.edit_file, "prompt.md", self._editor.with_pastes.encode(errors="replace")
        )
        self._editor.replace(edited.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip())

    async def take(self, _: str) -> None:
        """Take the keyboard of a running command, in a pane"""
        terminals = self._session.terminals
        choices = [Choice(handle, title) for handle, title in reversed(terminals.running.items())]
        if not choices:
            raise WtermError("No command of the agent's is running.")
        if handle := choices[0].value if len(choices) == 1 else await self._dialogs.pick("Which command?", choices):
            await terminals.take_keyboard(handle)

    async def children(self, name: str) -> None:
        """The tree of child agents, and their transcripts"""
        tree = {"/".join(path): (path, child) for path, child in self._session.transcript.walk() if path}
        if not tree:
            raise WtermError("This conversation has no child agents.")
        choices = []
        for key, (path, child) in tree.items():
            mark, doing = child_state(child)
            choices.append(Choice(key, f"{'  ' * (len(path) - 1)}{mark.plain}{path[-1]}", doing))
        if chosen := name if name in tree else await self._dialogs.pick("Child agents", choices):
            await self._dialogs.show_child(chosen, tree[chosen][1], lambda: bool(self._requests.waiting))

    async def rules(self, _: str) -> None:
        """The rule files in force"""
        files = "\n".join(map(from_home, self._session.state.rules))
        none = "No rules are in force. /init proposes an AGENTS.md."
        self._session.tell(f"Rules in force:\n{files}" if files else none)

    async def history(self, _: str) -> None:
        """Search earlier prompts"""
        earlier = dict.fromkeys(reversed(self._editor.history.get_strings()))
        if text := await self._dialogs.pick("Earlier prompts", [Choice(text, text) for text in earlier]):
            self._editor.replace(text)
