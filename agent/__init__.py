"""The agent: loop, model, conversations and tools. It knows no screen."""
