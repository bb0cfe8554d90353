"""Reads a command as bash will: its structure from tree-sitter, and its words by bash's own rules."""
