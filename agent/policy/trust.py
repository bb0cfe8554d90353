"""Which projects may bring their own settings and programs. Trust lapses when those settings change."""

import hashlib
from pathlib import Path

from agent.policy import records
from common.folders import data_dir
from common.project import project_key
from common.repository import main_work_tree, work_trees
from common.text import visible

SETTINGS_FILES = (".wterm/config.toml", ".mcp.json", ".cursor/mcp.json", ".warp/.mcp.json", ".codex/config.toml")
MAX_SHOWN_BYTES = 100_000

Digests = dict[str, str]


class _Trust(records.Record):
    root: str
    files: Digests


def _file(root: Path) -> Path:
    return data_dir() / "trust" / f"{project_key(root)}.json"


def digests(root: Path) -> Digests:
    found = {}
    for name in SETTINGS_FILES:
        try:
            if (root / name).is_file():
                with (root / name).open("rb") as file:
                    found[name] = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError:
            found[name] = "unreadable"
    return found


def _records(root: Path) -> list[_Trust]:
    """A work tree has the trust of its repository, if its settings are the same."""
    found = (records.load(_file(place), _Trust) for place in dict.fromkeys((root, main_work_tree(root))))
    return list(filter(None, found))


def is_trusted(root: Path) -> bool:
    return any(digests(root).items() <= record.files.items() for record in _records(root))


def was_trusted(root: Path) -> bool:
    """Also true once trust has lapsed, but not after it was revoked."""
    return bool(_records(root))


def trust(root: Path, shown: Digests | None = None) -> None:
    """Trust the settings as they are now, or as they were when the user was shown them."""
    files, main = digests(root) if shown is None else shown, main_work_tree(root)
    for place in {root, *[main] * (not is_trusted(main))}:
        records.save(_file(place), _Trust(ascii(str(place))[1:-1], files))


def revoke(root: Path) -> bool:
    """In all its work trees. Returns whether there was anything to revoke."""
    files = [file for file in map(_file, work_trees(root)) if file.exists()]
    for file in files:
        file.unlink(missing_ok=True)
    return bool(files)


def untrusted_notice(root: Path) -> str | None:
    """What to tell the user if the project has settings that are not in force. It reads a few small files at most."""
    if is_trusted(root):
        return None
    record, files = next(iter(_records(root)), None), digests(root)
    names = ", ".join(name for name, digest in files.items() if not record or record.files.get(name) != digest)
    if not names:
        return None
    state = (
        f"{names} changed since you trusted this project, so its settings"
        if record
        else f"This project's settings ({names})"
    )
    return f"{state} are not in force. Review them with /trust, or run `wterm trust`."


def describe(root: Path) -> str:
    """All that trust would put in force."""
    parts = [f"{name}:\n{_shown(root, name)}" for name in digests(root)]
    programs = "Language servers and debuggers that come with the project, or that run its code, may start."
    return visible("\n\n".join([*parts, programs]))


def _shown(root: Path, name: str) -> str:
    try:
        with (root / name).open("rb") as file:
            content, more = file.read(MAX_SHOWN_BYTES), file.read(1)
    except OSError as error:
        return f"    [{error.strerror}]"
    lines = content.decode("utf-8-sig", "replace").splitlines()
    if more:
        lines.append("[… and more: read the file itself]")
    return "\n".join(f"    {line}" for line in lines)
