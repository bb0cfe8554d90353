"""The read_terminal tool: what the user ran in their own pane, and what it printed."""

import asyncio
from collections.abc import Iterable
from functools import partial

from pydantic import Field

from agent.core.context import Context
from agent.core.tools import Arguments, tool
from agent.policy.authorize import Refused, authorize, masker_of
from agent.policy.needs import Act
from agent.protocol.terminals import INSIDE, Block
from common.secret_files import secrets_named_in
from common.truncation import shortened

BLOCKS_ON_A_SCREEN = 10


class ReadTerminalArguments(Arguments):
    commands: int = Field(3, ge=0, le=20, description="How many of the latest; 0 for just the screen")


@tool(kind="read", title=lambda arguments: "Read the terminal", concurrent=True, lean=True)
async def read_terminal(context: Context, arguments: ReadTerminalArguments) -> str:
    """See the user's last commands, with output and exit status. Use it first when they speak of an error or of
    something that they ran."""
    view = await context.client.terminals.read_pane(max(arguments.commands, BLOCKS_ON_A_SCREEN))
    blocks = view.blocks[-arguments.commands :] if arguments.commands and not view.blocks_stopped else ()
    room = context.output_limit * 3 // 5 // (len(blocks) + 1)
    # The newest is most often the one that is meant, so it gets a double share.
    parts = [await _describe(context, block, room * (1 + (block is blocks[-1]))) for block in blocks]
    if view.blocks_stopped:
        parts.append("This shell reports no commands or exit statuses, so there is only its screen.")
    elif view.blocks and view.blocks[-1].exit_status is None:
        parts.append(f"The user's last command is still running. {INSIDE}")
    if view.full_screen or not blocks:
        in_sight = (one.command for one in view.blocks if one is view.blocks[-1] or one.command in view.screen)
        parts.append(f"The screen shows:\n{await _unless_secret(context, in_sight, view.screen.rstrip())}")
    return "\n\n".join([f"The user's pane is in {view.cwd}.", *parts])


async def _describe(context: Context, block: Block, room: int) -> str:
    mask = partial(masker_of(context).mask, command=block.command)
    output = await asyncio.to_thread(shortened, block.output.rstrip(), room, clean=mask)
    output = await _unless_secret(context, [block.command], output)
    standing = "still running" if block.exit_status is None else f"exit status {block.exit_status}"
    lines = (f"$ {mask(block.command)}", output, f"[{standing}, {block.seconds:.1f} s, in {block.cwd}]")
    return "\n".join(filter(None, lines))


async def _unless_secret(context: Context, commands: Iterable[str], output: str) -> str:
    if output and (naming := "\n".join(filter(secrets_named_in, commands))):
        title = "Let the model see what this printed? It names a secret file."
        try:
            await authorize(context, Act(title, naming, changes_things=False))
        except Refused:
            return "[Output withheld: the command names a secret file.]"
    return output
