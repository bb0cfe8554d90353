"""Reads the Markdown files that guide the agent."""

import re
from pathlib import Path

import yaml

from common.errors import WtermError
from common.secret_files import is_secret

MAX_GUIDE_BYTES = 200_000

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+)[ \t]*:(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


def read_guide(path: Path) -> str:
    """Raises WtermError, with the cause, for a file that cannot serve."""
    try:
        real = path.resolve(strict=True)
        # A repository could link its rules to any file of the user's, and so have it sent to the model.
        if is_secret(real) or (path.is_symlink() and real.suffix.lower() not in (".md", ".mdc", ".markdown", "")):
            raise WtermError(f"{path} links to {real}, which is no Markdown file")
        if not real.is_file():
            raise WtermError(f"{path} is not a regular file")
        if real.stat().st_size > MAX_GUIDE_BYTES:
            raise WtermError(f"{path} is over the limit of {MAX_GUIDE_BYTES // 1000} KB")
        text = real.read_text(encoding="utf-8-sig", errors="replace")
    except (OSError, RuntimeError) as error:  # RuntimeError is a link cycle, before Python 3.13
        raise WtermError(
            f"{path} cannot be read: {getattr(error, 'strerror', None) or 'its links form a cycle'}"
        ) from None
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
