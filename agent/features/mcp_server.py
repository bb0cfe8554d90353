"""Offers search, the code graph and structural search to other agents."""

import json
from pathlib import Path

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from agent.core.gate import Gate
from agent.core.tools import schema_of

OFFERED = ("search_codebase", "code_graph", "ast_search")


async def serve(gate: Gate, root: Path, version: str) -> None:
    """Until the client closes our input. Calls pass the same gate as the agent's own."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        reads = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
        offered = [schema_of(gate.tools[name])["function"] for name in OFFERED]
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=one["name"], description=one["description"], input_schema=one["parameters"], annotations=reads
                )
                for one in offered
            ]
        )

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        text, ok = f"There is no tool named {call.name!r}. There are: {', '.join(OFFERED)}.", False
        if call.name in OFFERED:
            result = await gate.run(call.name, json.dumps(call.arguments or {}))
            text, ok = result.text, result.ok
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=not ok)

    about = f"Code intelligence for the project in {root}. Paths are relative to it."
    server = Server("wterm", version=version, instructions=about, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
