"""Checkpoints of what the agent did to files, and the way back."""
