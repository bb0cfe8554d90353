"""Which MCP servers are configured, and by whom. Nothing is started here."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

from agent.features.mcp.foreign import entries_of, read_table, server_of
from agent.features.mcp.settings import McpServerSettings, McpSettings, Source
from agent.policy.trust import is_trusted
from common.errors import WtermError

PROJECT_FILES: dict[Source, str] = {
    "mcp.json": ".mcp.json",
    "warp": ".warp/.mcp.json",
    "cursor": ".cursor/mcp.json",
    "codex": ".codex/config.toml",
}


class ConfiguredServer(NamedTuple):
    settings: McpServerSettings
    origin: str


@dataclass
class ServerCatalog:
    servers: dict[str, ConfiguredServer] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def add(self, name: str, settings: McpServerSettings, origin: str) -> None:
        """A later one takes the place of an earlier one of its name."""
        self.servers.pop(name, None)
        if settings.enabled and bool(settings.command) == bool(settings.url):
            self.problems.append(f"{origin}: the server {name} needs either `command` or `url`")
        elif settings.enabled:
            self.servers[name] = ConfiguredServer(settings, origin)


def read_catalog(root: Path, settings: McpSettings) -> ServerCatalog:
    """Our own settings win, then the project's files, then the user's; among those, the source named first."""
    found = ServerCatalog()
    for source in reversed(settings.sources):
        for path in user_files(source):
            _read(found, path, root)
    for source in reversed(settings.sources):
        if (name := PROJECT_FILES.get(source)) and (root / name).exists() and root / name not in user_files(source):
            if is_trusted(root):
                _read(found, root / name, root)
            else:
                found.problems.append(f"{name} is not used until you run `wterm trust`")
    for name, server in settings.servers.items():
        found.add(name, server, "settings")
    return found


def unused_sources(settings: McpSettings) -> list[Source]:
    """Programs whose files are there but not opted into. The files are not read."""
    others: list[Source] = [source for source in get_args(Source) if source not in settings.sources]
    return [source for source in others if any(path.exists() for path in user_files(source))]


def user_files(source: Source) -> list[Path]:
    home = Path.home()
    desktop = "Claude/claude_desktop_config.json"
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or home, ".claude.json")
    return {
        "warp": [home / ".warp/.mcp.json"],
        "claude": [home / "Library/Application Support" / desktop, home / ".config" / desktop, claude],
        "cursor": [home / ".cursor/mcp.json"],
        "codex": [Path(os.environ.get("CODEX_HOME") or home / ".codex", "config.toml")],
    }.get(source, [])


def _read(found: ServerCatalog, path: Path, root: Path) -> None:
    origin = str(path.relative_to(root)) if path.is_relative_to(root) else str(path).replace(f"{Path.home()}/", "~/", 1)
    try:
        entries = list(_entries(path, root))
    except (WtermError, OSError) as error:
        found.problems.append(f"{origin} cannot be read: {error}")
        return
    for name, entry in entries:
        try:
            found.add(name, server_of(entry), origin)
        except WtermError as error:
            found.problems.append(f"{origin}: the server {name}: {error}")


def _entries(path: Path, root: Path) -> Iterator[tuple[str, object]]:
    table = read_table(path)
    yield from entries_of(table, may_be_bare=path.name.endswith("mcp.json")).items()
    # Claude Code keeps the servers of single projects in the user's file.
    projects = table.get("projects") if path.name == ".claude.json" else None
    if isinstance(projects, dict) and isinstance(own := projects.get(str(root)), dict):
        yield from entries_of(own, may_be_bare=False).items()
