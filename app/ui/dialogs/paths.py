"""Paths as people write them."""

from pathlib import Path


def from_home(path: str | Path) -> str:
    return str("~" / Path(path).relative_to(Path.home())) if Path(path).is_relative_to(Path.home()) else str(path)
