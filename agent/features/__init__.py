"""What the agent can do. Each feature holds its tools, slash commands, settings and checks."""
