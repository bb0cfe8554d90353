"""What the agent and its clients share: events, requests, change sets and terminal types."""
