"""A project's review comments, in one file that the agent and the view share."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock

from common.atomic_write import save_private
from common.errors import WtermError
from common.folders import data_dir, private
from common.formats import RecordFormat
from common.project import project_key
from common.text import encodable

KEPT_DAYS = 30
MAX_COMMENTS = 500

_FORMAT = RecordFormat()


class Comment(msgspec.Struct, frozen=True):
    path: str  # from the project root
    line: int  # from 1, in the new text; 0 for the whole file
    quote: str  # that line as it was, by which the comment follows it
    author: Literal["agent", "you"]
    text: str
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(4))
    made: float = msgspec.field(default_factory=time.time)

    def place_in(self, lines: Sequence[str]) -> int | None:
        """Where its line is now; None once that has changed."""
        same = (number for number, line in enumerate(lines, 1) if quote_of(line) == self.quote)
        return min(same, key=lambda number: abs(number - self.line), default=None) if self.line else 0


class _Stored(msgspec.Struct):
    version: int
    comments: list[Comment]


def quote_of(line: str) -> str:
    return encodable(line.strip()[:200])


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
