"""Parses a file, and cuts it into fragments and words."""
