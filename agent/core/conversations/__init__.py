"""Conversations: stored as they happen, and turned into what a model reads."""
