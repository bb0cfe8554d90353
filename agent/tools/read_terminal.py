"""The read_terminal tool: what the user ran in their own pane, and what it printed."""

from pydantic import Field

from agent.context import Context
from agent.policy.authorize import Refused, authorize
from agent.policy.needs import Act
from agent.policy.places import secrets_named_in
from agent.terminals import Block
from agent.tools.base import Arguments, tool


class ReadTerminalArguments(Arguments):
    commands: int = Field(3, ge=0, le=20, description="How many of the latest; 0 for just the screen")


@tool(kind="read", title=lambda arguments: "Read the terminal", concurrent=True, lean=True)
async def read_terminal(context: Context, arguments: ReadTerminalArguments) -> str:
    """See the user's last commands, with output and exit status. Use it first when they speak of an error or of
    something that they ran."""
    view = await context.host.terminals.read_pane(arguments.commands)
    room = context.output_limit * 3 // 5 // (len(view.blocks) + 1)
    # The newest is most often the one that is meant, so it gets a double share.
    parts = [await _describe(context, block, room * (1 + (block is view.blocks[-1]))) for block in view.blocks]
    if view.full_screen or not view.blocks:
        parts.append(f"The screen shows:\n{view.screen.rstrip()}")
    return "\n\n".join([f"The user's pane is in {view.cwd}.", *parts])


async def _describe(context: Context, block: Block, room: int) -> str:
    from agent.tools.gate import for_model

    output = for_model(block.output.rstrip(), room)
    if output and secrets_named_in(block.command):
        title = "Let the model see what this printed? It names a secret file."
        try:
            await authorize(context, Act(title, block.command, changes_things=False))
        except Refused:
            output = "[Output withheld: the command names a secret file.]"
    standing = "still running" if block.exit_status is None else f"exit status {block.exit_status}"
    return "\n".join(
        filter(None, [f"$ {block.command}", output, f"[{standing}, {block.seconds:.1f} s, in {block.cwd}]"])
    )
