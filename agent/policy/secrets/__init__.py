"""Secrets that are known by their value: where they are found, and how they are masked."""
