"""Offers search, the code graph and structural search to other agents, with any tools that the caller adds."""

import json
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from agent.core.gate import Gate
from agent.core.tools import Arguments, faults_of, parameters_of, schema_of
from common.errors import WtermError

OFFERED = ("search_codebase", "code_graph", "ast_search")


class ExtraTool(NamedTuple):
    """One that the agent itself does not have. It masks its own answers."""

    name: str
    description: str
    arguments: type[Arguments]
    run: Callable[[Any], Awaitable[str]]
    reads: bool = False  # and changes nothing


async def serve(gate: Gate, root: Path, version: str, extra: Sequence[ExtraTool]) -> None:
    """Until the client closes our input. Calls of the agent's tools pass the same gate as its own."""
    extra_tools = {tool.name: tool for tool in extra}

    def described(name: str, description: str, parameters: dict[str, Any], reads: bool = True) -> types.Tool:
        hints = types.ToolAnnotations(read_only_hint=reads, open_world_hint=not reads)
        return types.Tool(name=name, description=description, input_schema=parameters, annotations=hints)

    async def list_tools(*_: object) -> types.ListToolsResult:
        tools = [described(**schema_of(gate.tools[name])["function"]) for name in OFFERED]
        tools += [described(one.name, one.description, parameters_of(one.arguments), one.reads) for one in extra]
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        text, ok = f"There is no tool named {call.name!r}. There are: {', '.join([*OFFERED, *extra_tools])}.", False
        if call.name in OFFERED:
            result = await gate.run(call.name, json.dumps(call.arguments or {}))
            text, ok = result.text, result.ok
        elif tool := extra_tools.get(call.name):
            try:
                text, ok = await tool.run(tool.arguments.model_validate(call.arguments or {})), True
            except ValidationError as error:
                text = faults_of(error)
            except (WtermError, OSError) as error:
                text = str(error)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=not ok)

    about = f"Code intelligence for the project in {root}. Paths are relative to it."
    server = Server("wterm", version=version, instructions=about, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
