"""The index on disk: one SQLite file with the tree, the words (FTS5) and the vectors (sqlite-vec)."""
