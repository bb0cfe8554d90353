"""The doctor's lines on MCP servers. None is started."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent.features.mcp.launch import address_of
from agent.features.mcp.sources import roster
from agent.features.settings import AgentSettings
from common.errors import WtermError
from common.health import Check


def checks(root: Path, settings: AgentSettings) -> Iterator[Check]:
    found = roster(root, settings.mcp)
    if not found.servers and not found.problems:
        yield Check(True, "mcp servers", "none is configured")
    for problem in found.problems:
        yield Check(False, "mcp servers", problem)
    for name, server in sorted(found.servers.items()):
        try:
            address_of(server.settings, root, os.environ, os.environ)
            yield Check(True, "mcp server", f"{name}, from {server.origin}")
        except WtermError as error:
            yield Check(False, "mcp server", f"{name}: {error}", f"See its entry in {server.origin}.")
