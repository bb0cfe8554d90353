"""Reads the Markdown files that guide the agent."""

import errno
import io
import re
import stat
from pathlib import Path

import yaml

from agent.changes.files import ProjectFiles
from common.errors import WtermError
from common.secret_files import is_secret

MAX_GUIDE_BYTES = 200_000

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


def read_guide(files: ProjectFiles, path: Path) -> str:
    """Raises WtermError, with the cause, for a file that cannot serve."""
    try:
        real, found = files.resolve(path), files.stat(path)
        # A repository could link its rules to any file of the user's, and so have it sent to the model.
        if is_secret(real) or (files.is_link(path) and real.suffix.lower() not in (".md", ".mdc", ".markdown", "")):
            raise WtermError(f"{path} links to {real}, which is no Markdown file")
        if not stat.S_ISREG(found.st_mode):
            raise WtermError(f"{path} is not a regular file")
        if found.st_size > MAX_GUIDE_BYTES:
            raise WtermError(f"{path} is over the limit of {MAX_GUIDE_BYTES // 1000} KB")
        with io.TextIOWrapper(files.open(real), encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
    except OSError as error:
        cause = "its links form a cycle" if error.errno == errno.ELOOP else error.strerror
        raise WtermError(f"{path} cannot be read: {cause}") from None
    if "\0" in text:
        raise WtermError(f"{path} is UTF-16 or binary. Save it as UTF-8")
    return text


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Top-level fields, by lower-case name, and the body."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text.strip()
    return {key.lower(): _scalar(value) for key, value in _FIELD.findall(found[1])}, text[found.end() :].strip()


def _scalar(value: str) -> str:
    """YAML reads only quoted and block values: people write plain ones with colons, which it would refuse."""
    if value.lstrip().startswith(("'", '"', "|", ">")):
        try:
            value = str(yaml.load(f"value: {value}", yaml.BaseLoader)["value"])
        except (yaml.YAMLError, RecursionError):
            value = value.strip()
    return " ".join(value.split())
