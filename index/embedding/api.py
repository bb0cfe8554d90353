"""Embedders behind an API, through litellm."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from common.batches import batched
from common.errors import WtermError
from common.litellm_loader import load_litellm
from index.store.vectors import Vectors

_TIMEOUT_SECONDS = 120
_PROBE = "dimensions"


class Limits(NamedTuple):
    """Providers count tokens. No token is shorter than a byte, so these are safe for any text."""

    texts: int = 500
    batch_bytes: int = 4_000_000
    text_bytes: int = 8_000


_LIMITS = {
    "openai": Limits(batch_bytes=300_000),
    "azure": Limits(batch_bytes=300_000),
    "voyage": Limits(batch_bytes=120_000),
    "cohere": Limits(texts=96),
    "gemini": Limits(texts=100),
    "ollama": Limits(texts=32),  # it takes any number, but may not finish them before the time-out
}


class HostedEmbedder:
    def __init__(self, model: str, dimensions: int) -> None:
        self._litellm, self._model, self._asked_dimensions = load_litellm(), model, dimensions
        self._limits = _LIMITS.get(self._litellm.get_llm_provider(model)[1], Limits())
        self.name, self.batch_size = f"litellm:{model}", self._limits.texts
        self.dimensions = dimensions or len(self._request([_PROBE])[0])
        self.identity = f"{self.name}-{self.dimensions}"

    def embed(self, texts: Sequence[str]) -> Vectors:
        rows = [row for batch in batches(texts, self._limits) for row in self._request(batch)]
        if any(len(row) < self.dimensions for row in rows):
            raise WtermError(f"it gives {len(rows[0])} dimensions, not {self.dimensions}")
        # A server that knows no `dimensions` sends them all. Cutting them off is what the others do.
        return np.array([row[: self.dimensions] for row in rows], np.float32)

    def _request(self, texts: list[str]) -> list[list[float]]:
        options = {"dimensions": self._asked_dimensions} if self._asked_dimensions else {}
        try:
            response = self._litellm.embedding(self._model, texts, timeout=_TIMEOUT_SECONDS, max_retries=0, **options)
        except Exception as error:
            if getattr(error, "status_code", 0) not in (400, 413) or texts == [_PROBE]:
                raise
            if half := len(texts) // 2:  # its limit may be under ours
                return self._request(texts[:half]) + self._request(texts[half:])
            # If it takes other text, then it refuses this one, which must not hold up all the rest.
            return [[0.0] * len(self._request([_PROBE])[0])]
        if len(response.data) != len(texts):
            raise WtermError(f"it gave {len(response.data)} vectors for {len(texts)} texts")
        return [item["embedding"] for item in sorted(response.data, key=lambda item: item["index"])]


def batches(texts: Sequence[str], limits: Limits) -> Iterator[list[str]]:
    cut = (text.encode()[: limits.text_bytes] for text in texts)
    for batch in batched(cut, limits.texts, limits.batch_bytes, len):
        yield [text.decode(errors="ignore") for text in batch]
