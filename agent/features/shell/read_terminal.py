"""The read_terminal tool: what the user ran in their own pane, and what it printed."""

import asyncio
from collections.abc import Iterable
from functools import partial

from pydantic import Field

from agent.core.context import Context
from agent.core.feature import Feature
from agent.core.tools import Arguments, tool
from agent.policy.authorizer import Authorizer, Refused
from agent.policy.permissions import Action
from agent.policy.secrets.masker import Masker
from agent.protocol.terminals import BLOCKS_ON_A_SCREEN, INSIDE, Block, Terminals
from common.secret_files import secrets_named_in
from common.text import shortened


class ReadTerminalArguments(Arguments):
    commands: int = Field(3, ge=0, le=20, description="How many of the latest; 0 for just the screen")


class TerminalReader(Feature):
    def __init__(self, context: Context, terminals: Terminals, authorizer: Authorizer, masker: Masker) -> None:
        self._context = context
        self._terminals = terminals
        self._authorizer = authorizer
        self._masker = masker

    @tool(kind="read", title=lambda arguments: "Read the terminal", concurrent=True, lean=True)
    async def read_terminal(self, arguments: ReadTerminalArguments) -> str:
        """See the user's last commands, with output and exit status. Use it first when they speak of an error or of
        something that they ran."""
        view = await self._terminals.read_pane(max(arguments.commands, BLOCKS_ON_A_SCREEN))
        blocks = view.blocks[-arguments.commands :] if arguments.commands and not view.blocks_stopped else ()
        room = self._context.output_limit * 3 // 5 // (len(blocks) + 1)
        # The newest is most often the one that is meant, so it gets a double share.
        parts = [await self._describe(block, room * (1 + (block is blocks[-1]))) for block in blocks]
        if view.blocks_stopped:
            parts.append("This shell reports no commands or exit statuses, so there is only its screen.")
        elif view.blocks and view.blocks[-1].exit_status is None:
            parts.append(f"The user's last command is still running. {INSIDE}")
        if view.full_screen or not blocks:
            screen = await self._unless_secret(view.commands_on_screen, view.screen.rstrip())
            parts.append(f"The screen shows:\n{screen}")
        return "\n\n".join([f"The user's pane is in {view.cwd}.", *parts])

    async def _describe(self, block: Block, room: int) -> str:
        mask = partial(self._masker.mask, command=block.command)
        output = await asyncio.to_thread(shortened, block.output.rstrip(), room, clean=mask)
        output = await self._unless_secret([block.command], output)
        status = "still running" if block.exit_status is None else f"exit status {block.exit_status}"
        lines = (f"$ {mask(block.command)}", output, f"[{status}, {block.seconds:.1f} s, in {block.cwd}]")
        return "\n".join(filter(None, lines))

    async def _unless_secret(self, commands: Iterable[str], output: str) -> str:
        if output and (naming := "\n".join(filter(secrets_named_in, commands))):
            title = "Let the model see what this printed? It names a secret file."
            try:
                await self._authorizer.authorize(Action(title, naming, changes_things=False))
            except Refused:
                return "[Output withheld: the command names a secret file.]"
        return output

    tools = (read_terminal,)
