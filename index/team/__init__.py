"""Sharing an index between people."""
