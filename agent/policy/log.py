"""The record of each decision, for the user to read: one file of JSON lines for each project."""

import json
import logging
import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock

from common.folders import private, save_private, state_dir
from common.formats import NewerFormat, RecordFormat
from common.project import project_key
from common.text import visible

_FORMAT = RecordFormat()
MAX_BYTES = 4_000_000  # then it becomes the older of two files
MAX_CHARACTERS = 4_000

Outcome = Literal["allowed", "sandboxed", "approved", "always", "rejected", "refused", "denied"]


def log_file(root: Path) -> Path:
    return state_dir() / "decisions" / f"{project_key(root)}.jsonl"


def record(root: Path, conversation: str, mode: str, action: str, subject: str, outcome: Outcome, why: str) -> None:
    entry = {
        "version": _FORMAT.version,
        "time": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "conversation": conversation,
        "mode": mode,
        "action": action,
        "subject": subject[:MAX_CHARACTERS],
        "outcome": outcome,
        "why": why[:MAX_CHARACTERS],
    }
    path = log_file(root)
    try:
        with _lock(path), open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(json.dumps(entry).encode() + b"\n")
            if file.tell() > MAX_BYTES:
                path.replace(path.with_suffix(".1.jsonl"))
    except OSError:
        logging.getLogger(__name__).exception("A decision could not be logged")


def forget(root: Path, conversations: Collection[str]) -> None:
    """Remove their decisions. The id is looked for as text, so that a line cut short by a crash goes too."""
    marks = [f'"conversation": "{one}"'.encode() for one in conversations]
    path = log_file(root)
    with _lock(path):
        for file in (path.with_suffix(".1.jsonl"), path):
            with suppress(FileNotFoundError):
                lines = file.read_bytes().splitlines(keepends=True)
                save_private(file, b"".join(line for line in lines if not any(mark in line for mark in marks)))


def _lock(path: Path) -> FileLock:
    return FileLock(private(path.parent) / ".lock", mode=0o600)


def latest(root: Path, count: int) -> str:
    """The last decisions, oldest first, safe to show."""
    path = log_file(root)
    lines = [
        line
        for file in (path.with_suffix(".1.jsonl"), path)
        if file.exists()
        for line in file.read_bytes().splitlines()
    ]
    shown = list(filter(None, map(_shown, lines[-count:])))
    return "\n".join(shown) or "No decision has been made in this project yet."


def _shown(line: bytes) -> str | None:
    try:
        entry = _FORMAT.upgraded(json.loads(line), "The decision")
        when, subject = entry["time"][5:16].replace("T", " "), entry["subject"].replace("\n", "⏎")
        return visible(f"{when}  {entry['outcome']:9} {entry['action']} {subject}  ({entry['why']})")
    except NewerFormat:
        return "(a decision that a newer wterm logged)"
    except (ValueError, KeyError, TypeError):  # cut short by a crash
        return None
