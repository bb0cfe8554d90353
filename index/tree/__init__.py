"""The project's files: which of them count, their Merkle tree, and news of their changes."""
