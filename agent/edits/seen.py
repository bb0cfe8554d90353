"""Which version of each file the model has seen, so that `write` never replaces a newer one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agent.context import Context
from agent.edits.changes import ChangeSet, EditError


def _versions(context: Context) -> dict[Path, tuple[int, int]]:
    return {}


def _version(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_mtime_ns, found.st_size


def note_seen(context: Context, path: Path) -> None:
    with suppress(OSError):
        context.service(_versions)[path] = _version(path)


def _is_stale(context: Context, path: Path) -> bool:
    with suppress(OSError, KeyError):
        return context.service(_versions)[path] != _version(path)
    return False


def refuse_if_stale(context: Context, path: Path) -> None:
    if _is_stale(context, path):
        raise EditError(
            f"{context.label(path)} has changed since you last saw it, and writing it whole would lose that. "
            "Read it again, or use edit."
        )


@contextmanager
def keeping_up(context: Context, changes: ChangeSet) -> Iterator[None]:
    """Around a commit. The model knows its own change, but that does not show it one that it had missed."""
    known = [Path(change.path) for change in changes.files if not _is_stale(context, Path(change.source))]
    yield
    for path in known:
        note_seen(context, path)
