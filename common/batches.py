"""Groups of items, each limited in number and in size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Iterable[Item], max_items: int, max_size: int, size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """An item that is too large for any batch gets one of its own."""
    batch: list[Item] = []
    total = 0
    for item in items:
        if batch and (len(batch) == max_items or total + size(item) > max_size):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
    if batch:
        yield batch
