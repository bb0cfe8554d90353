"""Plumbing for all three packages. It lives in the lowest, and imports nothing heavy."""
