"""Copies of files, kept in a conversation's folder: they are forked and deleted with it."""

from itertools import count
from pathlib import Path

from agent.changes.files import ProjectFiles
from common.errors import WtermError
from common.folders import save_private
from common.formats import NamedFormat
from common.text import size_of

MAX_BYTES = 25_000_000
MAX_BYTES_IN_ALL = 250_000_000

_FORMAT = NamedFormat()


def _folder(conversation_folder: Path) -> Path:
    return _FORMAT.path(conversation_folder, "artifacts-v{}")


def artifacts_in(conversation_folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(_folder(conversation_folder).glob("[!.]*"), key=lambda path: path.stat().st_mtime_ns)


def keep_artifact(files: ProjectFiles, conversation_folder: Path, source: Path) -> Path:
    if not files.is_file(source):
        raise WtermError(f"{source} {'is not a regular file' if files.exists(source) else 'does not exist'}.")
    with files.open(source) as file:
        content = file.read(MAX_BYTES + 1)
    return save_artifact(conversation_folder, source, content)


def save_artifact(conversation_folder: Path, source: Path, content: bytes) -> Path:
    """An earlier one of the same name stays, and the new one gets a number."""
    if len(content) > MAX_BYTES:
        raise WtermError(f"{source} is over the limit of {size_of(MAX_BYTES)} for an artifact.")
    if len(content) + sum(path.stat().st_size for path in artifacts_in(conversation_folder)) > MAX_BYTES_IN_ALL:
        raise WtermError(f"The artifacts of one conversation may take {size_of(MAX_BYTES_IN_ALL)} in all.")
    first = _folder(conversation_folder) / (source.name.lstrip(".") or "file")
    names = (first.with_stem(f"{first.stem}-{number}") if number > 1 else first for number in count(1))
    copy = next(path for path in names if not path.exists())
    save_private(copy, content)
    return copy
