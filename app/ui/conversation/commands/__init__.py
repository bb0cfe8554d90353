"""The slash commands that the window runs. All others are the agent's, and are sent to it as prompts."""
