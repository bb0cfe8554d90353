"""A project's review comments, in one file that the agent and the view share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock

from agent.protocol.review import Comment
from common.errors import WtermError
from common.folders import data_dir, private, save_private
from common.formats import RecordFormat
from common.project import project_key

KEPT_DAYS = 30
MAX_COMMENTS = 500

_FORMAT = RecordFormat()


class _Stored(msgspec.Struct):
    version: int
    comments: list[Comment]


def _file(root: Path) -> Path:
    return data_dir() / "reviews" / f"{project_key(root)}.json"


def load_comments(root: Path) -> list[Comment]:
    try:
        comments = _FORMAT.decode(_file(root).read_bytes(), _Stored, _file(root)).comments
    except FileNotFoundError:
        return []
    except msgspec.DecodeError as error:
        raise WtermError(f"{_file(root)} is damaged ({error}). Remove it to start again.") from None
    return [comment for comment in comments if comment.made > time.time() - KEPT_DAYS * 86_400]


@contextmanager
def changing_comments(root: Path) -> Iterator[list[Comment]]:
    """The list is saved as the block leaves it."""
    with FileLock(private(_file(root).parent) / ".lock", mode=0o600):
        comments = load_comments(root)
        yield comments
        if len(comments) > MAX_COMMENTS:
            raise WtermError(f"A project may have at most {MAX_COMMENTS} review comments.")
        save_private(_file(root), msgspec.json.encode(_Stored(_FORMAT.version, comments)))
