"""A conversation's MCP servers, each started when it is first needed."""

import asyncio
import difflib
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from agent.features.mcp.connection import McpConnection
from agent.features.mcp.endpoints import endpoint_of
from agent.features.mcp.foreign import server_of
from agent.features.mcp.settings import McpServerSettings, McpSettings
from agent.features.mcp.sources import ServerCatalog, read_catalog
from agent.policy.environment import ShellEnvironment
from common.errors import WtermError
from common.restarts import RestartPolicy


class McpServers:
    def __init__(self, root: Path, settings: Callable[[], McpSettings], environment: ShellEnvironment) -> None:
        self.root, self.settings, self._environment = root, settings, environment
        self._from_editor: dict[str, McpServerSettings] = {}
        self._connections: dict[str, McpConnection] = {}
        self._restarts: dict[str, RestartPolicy] = defaultdict(RestartPolicy)
        self._problems: dict[str, str] = {}
        self._starting = asyncio.Lock()

    def catalog(self) -> ServerCatalog:
        found = read_catalog(self.root, self.settings())
        for name, settings in self._from_editor.items():
            found.add(name, settings, "the editor")
        return found

    def add_from_editor(self, offered: Iterable[Any] | None) -> None:
        """Add the servers that an ACP editor passes with a session. None is started."""
        for server in offered or ():
            entry = server.model_dump()
            for key in ("env", "headers"):
                entry[key] = {pair["name"]: pair["value"] for pair in entry.get(key) or ()}
            if entry.get("command"):
                entry["command"] = [entry["command"]]
            self._from_editor[entry["name"]] = server_of(entry)

    def state_of(self, name: str) -> str:
        if not (connection := self._connections.get(name)):
            return self._problems.get(name, "not started")
        if connection.close_reason or not connection.client:
            return connection.close_reason.removeprefix(f"The MCP server {name} ") or "starting"
        return "running" if connection.tool_count is None else f"running, {connection.tool_count} tools"

    async def connect(self, name: str) -> McpConnection:
        servers = self.catalog().servers
        if name not in servers:
            near = difflib.get_close_matches(name, servers, n=10, cutoff=0)
            raise WtermError(f"There is no MCP server named {name!r}. There are: {', '.join(near) or 'none'}.")
        settings = servers[name].settings
        async with self._starting:
            if known := self._connections.get(name):
                if not known.close_reason and known.settings == settings:
                    return known
                if known.close_reason and not known.failure_counted:
                    known.failure_counted = True
                    self._restarts[name].failed(known.close_reason)
                await known.aclose()
            shell, filtered = await self._environment.of_user(), await self._environment.for_commands()
            try:
                endpoint = endpoint_of(settings, self.root, shell.env, filtered.env)
            except WtermError as error:
                self._problems[name] = f"cannot start: {error}"
                raise WtermError(f"The MCP server {name} cannot start: {error}.") from None
            self._problems.pop(name, None)
            self._restarts[name].check()
            self._restarts[name].started()
            self._connections[name] = McpConnection(name, settings, endpoint, self.root)
            return self._connections[name]

    async def stop(self, name: str) -> None:
        self._restarts.pop(name, None)
        if connection := self._connections.pop(name, None):
            await connection.aclose()

    async def aclose(self) -> None:
        await asyncio.gather(*map(self.stop, list(self._connections)))
