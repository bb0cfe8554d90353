"""`/debug-stop`."""

from agent.commands.base import command
from agent.context import Context
from agent.debug.debugger import Debugger


@command("debug-stop")
async def debug_stop(context: Context, text: str) -> str:
    """End the program that the agent is debugging"""
    return await context.service(Debugger).stop()
