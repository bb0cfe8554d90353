"""`/debug-stop`."""

from agent.core.feature import command
from agent.features.bridge import Context
from agent.features.debug.debugger import Debugger


@command("debug-stop")
async def debug_stop(context: Context, text: str) -> str:
    """End the program that the agent is debugging"""
    return await context.service(Debugger).stop()
