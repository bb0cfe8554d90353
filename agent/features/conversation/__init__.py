"""Tools and commands that concern the conversation and its user."""
