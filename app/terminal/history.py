"""The commands run in any pane of any window, in a file of JSON lines."""

import os
from pathlib import Path

import msgspec

from app.terminal.blocks import ShellBlock
from app.terminal.maskers import Mask
from common.folders import private, save_private, state_dir
from common.formats import NamedFormat
from common.text import encodable

MAX_BYTES = 4 << 20
MAX_COMMAND_CHARACTERS = 10_000

_FORMAT = NamedFormat()


class Entry(msgspec.Struct, frozen=True):
    command: str
    cwd: str
    exit_status: int | None
    started: float


def _path() -> Path:
    return _FORMAT.path(state_dir(), "commands-v{}.jsonl")


def entry_of(block: ShellBlock) -> Entry:
    return Entry(encodable(block.command), encodable(block.cwd), block.exit_status, block.started)


def masked(entry: Entry, mask: Mask) -> Entry:
    return msgspec.structs.replace(entry, command=mask(entry.command, entry.command))


def record(entry: Entry) -> None:
    if len(entry.command) > MAX_COMMAND_CHARACTERS:
        return
    path = _path()
    private(path.parent)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        file.write(b"\n" + msgspec.json.encode(entry))  # so that it never joins a line that was cut short
        size = file.tell()
    if size > MAX_BYTES:
        save_private(path, path.read_bytes()[-MAX_BYTES // 2 :].partition(b"\n")[2])


def recorded() -> list[Entry]:
    try:
        lines = _path().read_bytes().splitlines()
    except OSError:
        return []
    decoder, entries = msgspec.json.Decoder(Entry), []
    for line in lines:
        try:
            entries.append(decoder.decode(line))
        except ValueError:
            continue
    return entries


def newest_first(entries: list[Entry]) -> list[Entry]:
    """Each command once, as it last ran."""
    latest: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: -entry.started):
        latest.setdefault(entry.command, entry)
    return list(latest.values())
