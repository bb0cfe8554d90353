"""A conversation's MCP servers, each started when it is first needed."""

import asyncio
import difflib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from agent.features.bridge import Context
from agent.features.mcp.connection import Connection
from agent.features.mcp.foreign import server_of
from agent.features.mcp.launch import address_of
from agent.features.mcp.settings import McpServerSettings
from agent.features.mcp.sources import Roster, roster
from agent.policy.environment import for_commands
from common.errors import WtermError
from common.restarts import RestartPolicy

_MAX_NAMED_IN_PROMPT = 30


class Servers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.from_editor: dict[str, McpServerSettings] = {}
        self._connections: dict[str, Connection] = {}
        self._restarts: dict[str, RestartPolicy] = defaultdict(RestartPolicy)
        self._obstacles: dict[str, str] = {}
        self._starting = asyncio.Lock()

    def roster(self) -> Roster:
        found = roster(self._context.root, self._context.settings.mcp)
        for name, settings in self.from_editor.items():
            found.add(name, settings, "the editor")
        return found

    def state_of(self, name: str) -> str:
        if not (connection := self._connections.get(name)):
            return self._obstacles.get(name, "not started")
        if connection.close_reason or not connection.client:
            return connection.close_reason.removeprefix(f"The MCP server {name} ") or "starting"
        return "running" if connection.tool_count is None else f"running, {connection.tool_count} tools"

    async def connect(self, name: str) -> Connection:
        servers = self.roster().servers
        if name not in servers:
            near = difflib.get_close_matches(name, servers, n=10, cutoff=0)
            raise WtermError(f"There is no MCP server named {name!r}. There are: {', '.join(near) or 'none'}.")
        settings = servers[name].settings
        async with self._starting:
            if known := self._connections.get(name):
                if not known.close_reason and known.settings == settings:
                    return known
                if known.close_reason and not known.counted:
                    known.counted = True
                    self._restarts[name].failed(known.close_reason)
                await known.aclose()
            shell, root = await self._context.client.terminals.shell(), self._context.root
            try:
                address = address_of(settings, root, shell.env, for_commands(shell, self._context.settings).env)
            except WtermError as error:
                self._obstacles[name] = f"cannot start: {error}"
                raise WtermError(f"The MCP server {name} cannot start: {error}.") from None
            self._obstacles.pop(name, None)
            self._restarts[name].check()
            self._restarts[name].started()
            self._connections[name] = Connection(name, settings, address, root)
            return self._connections[name]

    async def stop(self, name: str) -> None:
        self._restarts.pop(name, None)
        if connection := self._connections.pop(name, None):
            await connection.aclose()

    async def aclose(self) -> None:
        await asyncio.gather(*map(self.stop, list(self._connections)))


def servers_of(context: Context) -> Servers:
    """Child agents share those of their conversation."""
    return context.eldest.service(Servers)


def offer_servers(context: Context, offered: Iterable[Any] | None) -> None:
    """Add the servers that an ACP editor passes with a session. None is started."""
    for server in offered or ():
        entry = server.model_dump()
        for key in ("env", "headers"):
            entry[key] = {pair["name"]: pair["value"] for pair in entry.get(key) or ()}
        if entry.get("command"):
            entry["command"] = [entry["command"]]
        servers_of(context).from_editor[entry["name"]] = server_of(entry)


def prompt_text(context: Context) -> str:
    """Names the servers, but none of their tools, so it is short and stays the same whatever starts or fails."""
    servers = sorted(servers_of(context).roster().servers.items())
    named = [
        name[:60] + (f" ({' '.join(about.split())[:100]})" if (about := server.settings.description) else "")
        for name, server in servers[:_MAX_NAMED_IN_PROMPT]
    ]
    rest = f", and {len(servers) - len(named)} more" if len(servers) > len(named) else ""
    return f"MCP servers, whose tools call_mcp_tool finds and calls: {', '.join(named)}{rest}." if named else ""
