"""Diffs on screen: the review of a proposed change, and code review."""
