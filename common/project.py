"""Which project a folder belongs to."""

import hashlib
import os
import re
from pathlib import Path

DRAFT_VARIABLE = "WTERM_DRAFT"  # set, to its id, for a program that sees a draft in place of the project


def holds_home(folder: Path) -> bool:
    return Path.home().resolve().is_relative_to(folder)


def git_root(folder: Path) -> Path | None:
    """A repository in or above the home folder is one of dotfiles: the folders under it do not belong to it."""
    folder = folder.resolve()
    found = next((path for path in (folder, *folder.parents) if os.path.lexists(path / ".git")), None)
    return None if found and found != folder and holds_home(found) else found


def project_root(folder: Path) -> Path:
    """The enclosing git work tree, or the folder itself."""
    return git_root(folder) or folder.resolve()


def project_key(root: Path) -> str:
    """A short file name that identifies one project."""
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:16]
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', root.name)[:24].strip('-') or 'root'}-{digest}"
