"""The record of each decision, for the user to read: one file of JSON lines for each project."""

import json
import logging
import os
import time
from pathlib import Path
from typing import Literal

from agent.policy.masking import mask_secrets
from index.common.folders import private, state_dir
from index.common.project import project_key
from index.common.text import visible

VERSION = 1
MAX_BYTES = 4_000_000  # then it becomes the older of two files
MAX_SUBJECT_CHARACTERS = 4_000

Outcome = Literal["allowed", "sandboxed", "approved", "always", "rejected", "refused", "denied"]


def log_file(root: Path) -> Path:
    return state_dir() / "decisions" / f"{project_key(root)}.jsonl"


def record(root: Path, conversation: str, mode: str, action: str, subject: str, outcome: Outcome, why: str) -> None:
    entry = {
        "version": VERSION,
        "time": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "conversation": conversation,
        "mode": mode,
        "action": action,
        "subject": mask_secrets(subject[: 2 * MAX_SUBJECT_CHARACTERS])[:MAX_SUBJECT_CHARACTERS],
        "outcome": outcome,
        "why": mask_secrets(why[:MAX_SUBJECT_CHARACTERS]),
    }
    path = log_file(root)
    try:
        private(path.parent)
        with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(json.dumps(entry).encode() + b"\n")  # in one write, so that two windows never mix their lines
            if file.tell() > MAX_BYTES:
                path.replace(path.with_suffix(".1.jsonl"))
    except OSError:
        logging.getLogger(__name__).exception("A decision could not be logged")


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
        entry = json.loads(line)
        if entry["version"] != VERSION:
            return "(a decision that a newer wterm logged)"
        when, subject = entry["time"][5:16].replace("T", " "), entry["subject"].replace("\n", "⏎")
        return visible(f"{when}  {entry['outcome']:9} {entry['action']} {subject}  ({entry['why']})")
    except (ValueError, KeyError, TypeError):  # cut short by a crash
        return None
