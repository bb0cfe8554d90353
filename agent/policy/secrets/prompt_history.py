"""The prompts typed in any panel, in a file of prompt-toolkit's format."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from filelock import FileLock
from prompt_toolkit.history import FileHistory

from agent.policy.secrets.shapes import MASK
from common.folders import private, save_private, state_dir
from common.formats import NamedFormat

MAX_RECALLED = 1000

_FORMAT = NamedFormat()
_ENTRY_START = b"\n# "  # each line of a prompt starts with "+"


def history_file() -> Path:
    return _FORMAT.path(state_dir(), "prompts-v{}.history")


def add(prompt: str) -> None:
    with suppress(OSError), _lock():  # a full disk must not stop the prompt
        history_file().touch(mode=0o600)
        FileHistory(history_file()).store_string(prompt)


def read_history() -> list[str]:
    """Earlier prompts, oldest first."""
    with suppress(OSError), _lock():
        if len(entries := _entries()) > 2 * MAX_RECALLED:
            _save(entries[-MAX_RECALLED:])
    with suppress(OSError):
        return list(islice(FileHistory(history_file()).load_history_strings(), MAX_RECALLED))[::-1]
    return []


def forget(prompts: Iterable[str]) -> None:
    """Also where they were saved with masks in them."""
    unwanted = {prompt.strip() for prompt in prompts}

    def is_unwanted(entry: bytes) -> bool:
        text = "\n".join(line[1:] for line in entry.decode(errors="replace").split("\n")[1:]).strip()
        return text in unwanted or (MASK in text and any(_fits(text.split(MASK), one) for one in unwanted))

    with suppress(FileNotFoundError), _lock():
        _save([entry for entry in _entries() if not is_unwanted(entry)])


def _fits(pieces: list[str], prompt: str) -> bool:
    return prompt.startswith(pieces[0]) and prompt.endswith(pieces[-1]) and all(piece in prompt for piece in pieces)


def _lock() -> FileLock:
    return FileLock(private(state_dir()) / "prompts.lock", mode=0o600)


def _entries() -> list[bytes]:
    return history_file().read_bytes().split(_ENTRY_START)[1:]


def _save(entries: list[bytes]) -> None:
    save_private(history_file(), b"".join(_ENTRY_START + entry for entry in entries))
