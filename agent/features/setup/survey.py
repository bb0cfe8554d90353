"""A first AGENTS.md, made of what the project's own files say."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent.features.bridge import read_guide
from common.errors import WtermError
from common.listing import DEPENDENCIES, Listing
from index.fragments.languages import language_of

MOST_FILES = 20_000

_USUAL_TASKS = ("setup", "install", "build", "dev", "run", "start", "test", "lint", "typecheck", "check", "format")
_COMMANDS_BY_MARKER = {
    "Cargo.toml": ("cargo build", "cargo test"),
    "go.mod": ("go build ./...", "go test ./..."),
    "pom.xml": ("mvn test",),
    "gradlew": ("./gradlew test",),
    "mix.exs": ("mix test",),
    "Package.swift": ("swift test",),
    "pubspec.yaml": ("dart test",),
    "pytest.ini": ("pytest",),
}
_NODE_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}


def draft_rules(root: Path) -> str:
    sections = {"Commands": [f"- `{command}`" for command in dict.fromkeys(_commands(root))], "Layout": _layout(root)}
    parts = [f"## {heading}\n\n" + "\n".join(lines) for heading, lines in sections.items() if lines]
    return "\n\n".join([f"# {root.name}", *parts]) + "\n"


def _text(path: Path) -> str:
    with suppress(WtermError):
        return read_guide(path)
    return ""


def _commands(root: Path) -> Iterator[str]:
    for runner, name in (("make", "Makefile"), ("just", "justfile")):
        targets = re.findall(r"^([\w-]+)\s*:(?!=)", _text(root / name), re.MULTILINE)
        yield from (f"{runner} {task}" for task in _USUAL_TASKS if task in targets)
    with suppress(ValueError, KeyError, TypeError):
        scripts = json.loads(_text(root / "package.json"))["scripts"]
        runner = next((name for lock, name in _NODE_RUNNERS.items() if (root / lock).exists()), "npm")
        yield from (f"{runner} run {task}" for task in _USUAL_TASKS if task in scripts)
    if "pytest" in _text(root / "pyproject.toml"):
        yield "uv run pytest" if (root / "uv.lock").exists() else "pytest"
    for marker, commands in _COMMANDS_BY_MARKER.items():
        if (root / marker).exists():
            yield from commands


def _layout(root: Path) -> list[str]:
    folders: dict[str, Counter[str]] = {}
    for path in itertools.islice(Listing(root, skipping=DEPENDENCIES).paths(), MOST_FILES):
        top, *below = path.split("/")
        if not top.startswith(".") and (language := language_of(path)):
            folders.setdefault(f"{top}/" if below else "./", Counter())[language] += 1
    largest = sorted(folders, key=lambda folder: -folders[folder].total())[:12]
    return [
        f"- `{folder}`: {', '.join(name for name, _ in folders[folder].most_common(3))}" for folder in sorted(largest)
    ]
