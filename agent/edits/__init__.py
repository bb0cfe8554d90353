"""Change sets: how a write is staged, reviewed and committed."""
