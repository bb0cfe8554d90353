"""What every embedder offers."""

from collections.abc import Sequence
from typing import Protocol

from index.store.vectors import Vectors


class Embedder(Protocol):
    name: str  # as people know it
    identity: str  # equal only where the vectors are: the model and the dimensions
    dimensions: int
    batch_size: int  # how many fragments are worth one call

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A row for each text, of any length."""
