"""Drafts: private copies of a project, whose changes reach it only when they are accepted."""
