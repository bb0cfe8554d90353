"""Finds programs that run unasked. The user's PATH may lead into the project, whose programs must not."""

import os
import shutil
import sysconfig
from pathlib import Path


def system_program(name: str, root: Path, path: str) -> str | None:
    """A program on that PATH or the default one, but never the project's own."""
    folders = [Path(folder) for folder in f"{path}:{os.defpath}".split(":") if folder.startswith("/")]
    for folder in folders:
        if (found := shutil.which(name, path=folder)) and not belongs_to_project(Path(found), root):
            return found
    return None


def find_ripgrep() -> str | None:
    """Our own copy comes first: the user's PATH may lead into the project."""
    own = (sysconfig.get_path("scripts", sysconfig.get_preferred_scheme(kind)) for kind in ("prefix", "user"))
    return shutil.which("rg", path=os.pathsep.join(own)) or shutil.which("rg")


def belongs_to_project(program: Path, root: Path) -> bool:
    places = (Path(os.path.realpath(program.parent)), Path(os.path.realpath(program)))
    return root != Path(root.anchor) and any(place.is_relative_to(root) for place in places)
