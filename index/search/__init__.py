"""Answering a query: gather candidates, describe them, rank them, and read their text from disk."""
