"""A first AGENTS.md, made of what the project's own files say."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from agent.changes.files import ProjectFiles
from agent.core.prompt.markdown import read_guide
from common.errors import WtermError
from common.listing import DEPENDENCIES, prefix_of
from index.fragments.languages import language_of

MAX_FILES = 20_000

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


def draft_rules(files: ProjectFiles) -> str:
    sections = {"Commands": [f"- `{command}`" for command in dict.fromkeys(_commands(files))], "Layout": _layout(files)}
    parts = [f"## {heading}\n\n" + "\n".join(lines) for heading, lines in sections.items() if lines]
    return "\n\n".join([f"# {files.root.name}", *parts]) + "\n"


def _text(files: ProjectFiles, name: str) -> str:
    with suppress(WtermError):
        return read_guide(files, files.root / name)
    return ""


def _commands(files: ProjectFiles) -> Iterator[str]:
    names = files.names_in(files.root)
    for runner, name in (("make", "Makefile"), ("just", "justfile")):
        targets = re.findall(r"^([\w-]+)\s*:(?!=)", _text(files, name), re.MULTILINE)
        yield from (f"{runner} {task}" for task in _USUAL_TASKS if task in targets)
    with suppress(ValueError, KeyError, TypeError):
        scripts = json.loads(_text(files, "package.json"))["scripts"]
        runner = next((name for lock, name in _NODE_RUNNERS.items() if lock in names), "npm")
        yield from (f"{runner} run {task}" for task in _USUAL_TASKS if task in scripts)
    if "pytest" in _text(files, "pyproject.toml"):
        yield "uv run pytest" if "uv.lock" in names else "pytest"
    for marker, commands in _COMMANDS_BY_MARKER.items():
        if marker in names:
            yield from commands


def _layout(files: ProjectFiles) -> list[str]:
    folders: dict[str, Counter[str]] = {}
    paths = (one.prefix + name for one in files.walk(files.root, DEPENDENCIES) for name in (*one.files, *one.links))
    for path in itertools.islice(paths, MAX_FILES):
        top, *below = path.removeprefix(prefix_of(files.root)).split("/")
        if not top.startswith(".") and (language := language_of(path)):
            folders.setdefault(f"{top}/" if below else "./", Counter())[language] += 1
    largest = sorted(folders, key=lambda folder: -folders[folder].total())[:12]
    return [
        f"- `{folder}`: {', '.join(name for name, _ in folders[folder].most_common(3))}" for folder in sorted(largest)
    ]
