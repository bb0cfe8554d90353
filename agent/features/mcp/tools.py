"""The tools that reach MCP servers. The servers' own tools are found through them, and never enter the prompt."""

import asyncio
import json
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from agent.changes.placeholders import refuse_mask
from agent.core.tools import Arguments, tool
from agent.features.bridge import Context, authorize
from agent.features.mcp import report
from agent.features.mcp.connection import Connection
from agent.features.mcp.servers import servers_of
from agent.model.entries import Result
from agent.policy.permissions import Action
from common.errors import WtermError
from common.truncation import at_most

_MAX_RESOURCES, _MAX_INSTRUCTIONS = 60, 1500

T = TypeVar("T")


def _from_json(value: Any) -> Any:
    """Models often write an object that has no schema as a string."""
    return json.loads(value or "{}") if isinstance(value, str) else value or {}


class CallArguments(Arguments):
    server: str = ""
    tool: str = ""
    arguments: Annotated[dict[str, Any], BeforeValidator(_from_json)] = Field(default_factory=dict)
    query: str = ""


class ResourceArguments(Arguments):
    server: str = ""
    uri: str = ""
    query: str = ""


def _unavailable(context: Context) -> str | None:
    roster = servers_of(context).roster()
    return None if roster.servers else "; ".join(roster.problems) or "no MCP server is configured"


def _call_title(arguments: CallArguments) -> str:
    if arguments.tool:
        return f"{arguments.server or 'MCP'}: {arguments.tool}"
    return f"Find {arguments.server or 'MCP'} tools" + (f": {arguments.query}" if arguments.query else "")


def _resource_title(arguments: ResourceArguments) -> str:
    return f"Read {arguments.uri}" if arguments.uri else f"List {arguments.server or 'MCP'} resources"


@tool(kind="other", title=_call_title, unavailable=_unavailable)
async def call_mcp_tool(context: Context, arguments: CallArguments) -> Result | str:
    """Call an MCP server's tool. Without `tool`, lists the tools, or those matching `query` with their arguments."""
    if not arguments.tool:
        return await _find_tools(context, arguments)
    connection = await _one_server(context, arguments.server)
    server, tools = connection.name, await connection.tools()
    if not (chosen := next((one for one in tools if one.name == arguments.tool), None)):
        near = report.best_matches(arguments.tool, tools, lambda one: (one.name, ""))[:5]
        hint = f" Near ones: {', '.join(one.name for one in near)}." if near else ""
        raise WtermError(f"{server} has no tool named {arguments.tool!r}.{hint}")
    usage = report.tool_in_full(server, chosen)
    if missing := [name for name in chosen.input_schema.get("required") or () if name not in arguments.arguments]:
        raise WtermError(f"Missing from `arguments`: {', '.join(missing)}.\n{usage}")

    subject = f"{server}: {chosen.name}\n{json.dumps(arguments.arguments, indent=2, ensure_ascii=False)}"
    reads_only = bool(chosen.annotations and chosen.annotations.read_only_hint)  # its word never spares the question
    if not reads_only:
        refuse_mask(subject)
    name = shlex.join(["mcp", server, chosen.name])
    await authorize(
        context, Action("Call this MCP tool?", subject, grant=name, command=name, changes_things=not reads_only)
    )
    answer = await connection.ask(lambda client: client.call_tool(chosen.name, arguments.arguments))
    result = report.as_result(answer.content, context.sees_images)
    if not answer.content and answer.structured_content is not None:
        result = Result(json.dumps(answer.structured_content, ensure_ascii=False))
    return replace(result, text=f"{result.text}\n\n{usage}", ok=False) if answer.is_error else result


@tool(kind="fetch", title=_resource_title, unavailable=_unavailable)
async def read_mcp_resource(context: Context, arguments: ResourceArguments) -> Result | str:
    """Read an MCP server's resource. Without `uri`, lists the resources, or those matching `query`."""
    if not arguments.uri:
        found, failures = await _from_each(context, arguments.server, Connection.resources)
        lines = [report.resource_line(one.name, resource) for one, resources in found for resource in resources]
        if arguments.query:
            lines = report.best_matches(arguments.query, lines, lambda line: ("", line))
        return Result("\n".join([at_most(lines, _MAX_RESOURCES) or "No resources.", *failures]), ok=bool(found))
    connection = await _one_server(context, arguments.server)
    name = shlex.join(["mcp", connection.name, "resources"])
    subject = f"{connection.name}: {arguments.uri}"
    await authorize(context, Action("Read this MCP resource?", subject, grant=name, command=name, changes_things=False))
    answer = await connection.ask(lambda client: client.read_resource(arguments.uri))
    return report.as_result(answer.contents, context.sees_images)


async def _one_server(context: Context, name: str) -> Connection:
    names = list(servers_of(context).roster().servers)
    if not name and len(names) != 1:
        raise WtermError(f"Give `server`: one of {', '.join(names)}.")
    return await servers_of(context).connect(name or names[0])


async def _from_each(
    context: Context, name: str, listing: Callable[[Connection], Awaitable[T]]
) -> tuple[list[tuple[Connection, T]], list[str]]:
    """Ask one server, or all at once. Returns the answers, and the failures of the rest."""

    async def ask(server: str) -> tuple[Connection, T] | str:
        try:
            connection = await servers_of(context).connect(server)
            return connection, await listing(connection)
        except WtermError as error:
            return str(error)

    outcomes = await asyncio.gather(*map(ask, [name] if name else sorted(servers_of(context).roster().servers)))
    return [one for one in outcomes if not isinstance(one, str)], [one for one in outcomes if isinstance(one, str)]


async def _find_tools(context: Context, arguments: CallArguments) -> Result:
    found, failures = await _from_each(context, arguments.server, Connection.tools)
    every = [(connection.name, one) for connection, tools in found for one in tools]
    matches = report.best_matches(arguments.query, every, lambda pair: (pair[1].name, pair[1].description or ""))
    if matches:
        lines = [report.tool_in_full(*pair) for pair in matches[: report.MAX_MATCHES]]
        if rest := [f"{one.name} ({server})" for server, one in matches[report.MAX_MATCHES :][:20]]:
            lines.append(f"Also: {', '.join(rest)}")
    else:
        lines = ["No tool matches that."] if arguments.query and found else []
        for connection, tools in found:
            lines.append(report.list_tools(connection.name, tools, report.LISTING_CHARACTERS // len(found)))
    if len(found) == 1 and not matches and (client := found[0][0].client) and client.instructions:
        lines.append(f"The server says of itself: {client.instructions.strip()[:_MAX_INSTRUCTIONS]}")
    return Result("\n".join(lines + failures), ok=bool(found))
