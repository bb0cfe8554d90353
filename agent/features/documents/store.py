"""A project's documents, outside the project: a folder for each, and in it a Markdown file for each version."""

import re
import shutil
import unicodedata
from pathlib import Path

from filelock import FileLock

from agent.protocol.documents import Document
from common.errors import WtermError
from common.folders import data_dir, private, save_private
from common.formats import FolderFormat
from common.project import project_key
from common.text import encodable

MAX_NAME = 60

_FORMAT = FolderFormat()


def plain_name(name: str) -> str:
    """One spelling for all the ways to write a name, and one that `@doc:` can mention."""
    name = unicodedata.normalize("NFKC", name).casefold().strip().removeprefix("@").removeprefix("doc:")
    plain = "-".join(re.findall(r"\w+(?:\.\w+)*", name.removesuffix(".md")))
    if not 0 < len(plain) <= MAX_NAME:
        raise WtermError(f"A document needs a name of 1 to {MAX_NAME} letters, digits and dashes.")
    return plain


def _project_folder(root: Path) -> Path:
    return _FORMAT.open(data_dir() / "documents") / project_key(root)


def _latest(folder: Path) -> int:
    return max((int(path.stem) for path in folder.glob("*.md") if path.stem.isdecimal()), default=0)


def document_names(root: Path) -> list[str]:
    """The one that changed last comes first."""
    folders = (folder for folder in _project_folder(root).glob("*/") if _latest(folder))
    return [folder.name for folder in sorted(folders, key=lambda folder: -folder.stat().st_mtime_ns)]


def load_document(root: Path, name: str, version: int | None = None) -> Document:
    folder = _project_folder(root) / plain_name(name)
    if not (latest := _latest(folder)):
        known = ", ".join(document_names(root)[:30]) or "none"
        raise WtermError(f"There is no document named {folder.name}. This project has: {known}.")
    path = folder / f"{version or latest}.md"
    if not path.exists():
        raise WtermError(f"{folder.name} has the versions 1 to {latest}.")
    text = path.read_text(encoding="utf-8", errors="replace")
    return Document(folder.name, version or latest, latest, text, path.stat().st_mtime)


def save_document(root: Path, name: str, text: str, replacing: int | None) -> Document:
    """Add a version. `replacing` must be the latest, or 0 for a new document; None takes whichever it is."""
    folder = _project_folder(root) / plain_name(name)
    with FileLock(private(folder) / ".lock", mode=0o600):
        latest = _latest(folder)
        if replacing not in (None, latest):
            fault = "has changed since you read it" if replacing else "exists already"
            raise WtermError(f"The document {folder.name} {fault}. Read it, then edit it.")
        save_private(folder / f"{latest + 1}.md", encodable(text).removeprefix("\ufeff").encode())
    return load_document(root, name, latest + 1)


def delete_document(root: Path, name: str) -> None:
    shutil.rmtree(_project_folder(root) / plain_name(name))
