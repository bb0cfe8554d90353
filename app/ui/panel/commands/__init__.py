"""The slash commands that need the screen. All others are the agent's, and are sent to it as prompts."""

from app.ui.panel.commands import contents, conversations, options
from app.ui.panel.commands.base import described, doubt_about, is_the_panels, run

__all__ = ["contents", "conversations", "described", "doubt_about", "is_the_panels", "options", "run"]
