"""Commands on what a conversation holds: the next prompt, the answers, running commands and child agents."""

import asyncio

from agent.protocol.prompts import read_image
from app.ui.common.choice import Choice
from app.ui.common.format import from_home
from app.ui.conversation import images
from app.ui.conversation.attachments import Attachments
from app.ui.conversation.commands.dispatch import CommandTable
from app.ui.conversation.dialogs import Dialogs
from app.ui.conversation.editor import Editor
from app.ui.conversation.items import Answer
from app.ui.conversation.markdown import code_blocks
from app.ui.conversation.requests import RequestQueue
from app.ui.conversation.session import AgentSession
from app.ui.conversation.transcript import child_state
from common.errors import WtermError
from common.text import counted


class ContentCommands:
    def __init__(
        self, session: AgentSession, dialogs: Dialogs, editor: Editor, attachments: Attachments, requests: RequestQueue
    ) -> None:
        self._session, self._dialogs, self._editor = session, dialogs, editor
        self._attachments, self._requests = attachments, requests
        commands = self.image, self.copy, self.take, self.children, self.rules, self.history
        self.table: CommandTable = {command.__name__: command for command in commands}

    async def image(self, place: str) -> None:
        """Attach an image: /image PATH, or the clipboard's"""
        if place:
            path = images.named_path(place, self._session.folder)
            self._attachments.add(path.name, await asyncio.to_thread(read_image, path))
        else:
            self._attachments.add("image from the clipboard", await asyncio.to_thread(images.clipboard_image))

    async def copy(self, _: str) -> None:
        """Copy a code block from the last answers"""
        transcript = self._session.transcript
        items = [transcript.selected] if isinstance(transcript.selected, Answer) else transcript.items[-200:]
        if not (answers := [item.text for item in items if isinstance(item, Answer)]):
            raise WtermError("There is no answer to copy from.")
        blocks = next(filter(None, map(code_blocks, reversed(answers))), [("", answers[-1])])
        choices = [
            Choice(
                code, code.strip().partition("\n")[0], f"{language} {counted(len(code.splitlines()), 'line')}".strip()
            )
            for language, code in blocks
        ]
        if code := blocks[0][1] if len(blocks) == 1 else await self._dialogs.pick("Copy which?", choices):
            self._dialogs.copy(code)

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
