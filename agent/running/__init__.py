"""Running programs for the agent: its commands, their environment and sandbox, and ripgrep."""
