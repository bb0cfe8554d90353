"""`/computer-off`."""

from agent.core.feature import command
from agent.features.bridge import Context
from agent.features.computer.desktop import Desktop


@command("computer-off")
async def computer_off(context: Context, text: str) -> str:
    """End the agent's use of your screen, mouse and keyboard"""
    desktop = context.service(Desktop)
    if desktop.allowed:
        context.reminders.append("The user ended computer use.")
    await desktop.aclose()
    return "Computer use is off."
