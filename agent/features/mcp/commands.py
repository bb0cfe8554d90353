"""`/mcp`: the state of the MCP servers."""

from agent.core.feature import command
from agent.features.bridge import Context
from agent.features.mcp.servers import servers_of
from agent.features.mcp.sources import unused_sources
from common.errors import WtermError


@command("mcp")
async def mcp(context: Context, text: str) -> str:
    """Show the MCP servers; `NAME` lists one's tools; `restart NAME`, `stop NAME`"""
    servers = servers_of(context)
    verb, _, name = text.strip().partition(" ")
    if verb in ("restart", "stop") and (name := name.strip()):
        if name not in servers.roster().servers:
            raise WtermError(f"There is no MCP server named {name!r}.")
        await servers.stop(name)
        if verb == "stop":
            return f"Stopped {name}. It starts again when it is needed."
    if name := name if verb == "restart" and name else text.strip():
        tools = await (await servers.connect(name)).tools()
        return f"{name}: {servers.state_of(name)}\n{', '.join(tool.name for tool in tools)}"

    roster = servers.roster()
    lines = [f"{name}: {servers.state_of(name)} (from {one.origin})" for name, one in sorted(roster.servers.items())]
    if not lines and not roster.problems:
        lines = ["No MCP server is configured. Add one under [mcp.servers] in settings, or in .mcp.json."]
    if unused := unused_sources(context.settings.mcp):
        lines.append(f"To use the servers of {', '.join(unused)} too, name them in `sources` under [mcp].")
    return "\n".join(lines + roster.problems)
