"""Dialogs: the base that guards their keys, and those in which the agent asks the user."""
