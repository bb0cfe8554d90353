"""Which projects may bring their own settings and programs."""

from pathlib import Path

from index.common.folders import data_dir
from index.common.project import project_key


def _record(root: Path) -> Path:
    return data_dir() / "trust" / f"{project_key(root)}.json"


def is_trusted(root: Path) -> bool:
    return _record(root).exists()
