"""Commands that take something from an answer or the prompt to the user's shell, editor or clipboard."""

import os
import re

from app.ui.common.choice import Choice
from app.ui.common.format import unmistakable
from app.ui.conversation.attachments import Attachments, attachment_of
from app.ui.conversation.commands.dispatch import CommandTable
from app.ui.conversation.dialogs import Dialogs
from app.ui.conversation.items import Answer
from app.ui.conversation.markdown import PLACE, code_blocks
from app.ui.conversation.pane import BoundPane
from app.ui.conversation.session import AgentSession
from common.errors import WtermError
from common.text import counted


class AnswerCommands:
    def __init__(self, session: AgentSession, pane: BoundPane, dialogs: Dialogs, attachments: Attachments) -> None:
        self._session, self._pane, self._dialogs, self._attachments = session, pane, dialogs, attachments
        self.table: CommandTable = {command.__name__: command for command in (self.copy, self.place, self.open)}

    async def copy(self, _: str) -> None:
        """Copy a code block from the last answers"""
        answers = self._answers()
        if code := await self._chosen("Copy which?", next(filter(None, map(code_blocks, answers)), [("", answers[0])])):
            self._dialogs.copy(code)

    async def place(self, _: str) -> None:
        """Put a code block on your shell's line, without running it"""
        if not (blocks := next(filter(None, map(code_blocks, self._answers())), None)):
            raise WtermError("The last answers have no code block.")
        if code := await self._chosen("Place which?", blocks):
            await self.place_code(code)

    async def place_code(self, code: str) -> None:
        """Of a shell session, only its commands."""
        code = "\n".join(re.findall(r"(?m)^\$ (.*)", code)) if code.startswith("$ ") else code.strip()
        if unmistakable(code) != code:
            raise WtermError("That code holds hidden characters, so it was not placed. ctrl+y copies it.")
        self._pane.place(code)

    async def open(self, place: str) -> None:
        """Open a file that the last answers name: /open [PATH:LINE]"""
        if not place:
            named = ([found[0] for found in PLACE.finditer(answer)] for answer in self._answers())
            if not (places := list(dict.fromkeys(next(filter(None, named), [])))):
                raise WtermError("The last answers name no path:line.")
            choices = [Choice(one, one) for one in places]
            if not (place := places[0] if len(places) == 1 else await self._dialogs.pick("Open which?", choices) or ""):
                return
        name, line = (
            (found[1], int(found[2])) if (found := re.fullmatch(r"(.+?):(\d{1,9})[-:\d]*", place)) else (place, None)
        )
        paths = (folder / os.path.expanduser(name) for folder in (self._session.root, self._session.folder))  # noqa: PTH111
        if not (path := next(filter(os.path.isfile, paths), None)):
            in_draft = " It may be only in the draft, which /draft reviews." * bool(self._session.state.draft)
            raise WtermError(f"There is no file {name}.{in_draft}")
        await self._dialogs.edit_file(path, line)

    async def run_in_shell(self, command: str) -> None:
        """The model gets its output with the next prompt."""
        card = self._session.transcript.add_command(f"! {command}")
        self._session.show_options()
        try:
            block = await self._pane.run(command)
        except WtermError as error:
            card.end(False, str(error))
        else:
            card.end(not block.exit_status, f"{block.output}\n[exit status {block.exit_status}]")
            self._attachments.add((attachment := attachment_of(block)).label, attachment)

    def _answers(self) -> list[str]:
        """The selected one, or else the last ones, the latest first."""
        transcript = self._session.transcript
        items = [transcript.selected] if isinstance(transcript.selected, Answer) else transcript.items[:-201:-1]
        if not (answers := [item.text for item in items if isinstance(item, Answer)]):
            raise WtermError("There is no answer yet.")
        return answers

    async def _chosen(self, heading: str, blocks: list[tuple[str, str]]) -> str | None:
        choices = [
            Choice(
                code, code.strip().partition("\n")[0], f"{language} {counted(len(code.splitlines()), 'line')}".strip()
            )
            for language, code in blocks
        ]
        return blocks[0][1] if len(blocks) == 1 else await self._dialogs.pick(heading, choices)
