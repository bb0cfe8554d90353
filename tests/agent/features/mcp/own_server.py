"""A server on the SDK with 200 tools and some bad habits. With a socket's descriptor as argument, it serves HTTP."""

import asyncio
import itertools
import json
import os
import socket
import sys

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

SCHEMA = {"type": "object", "properties": {"id": {"type": "integer"}}}
NOUNS = [f"{kind}_{thing}" for kind in ("draft", "old", "paid", "open", "big") for thing in "abcdefghij"]
TOOLS = [
    types.Tool(
        name=f"{verb}_{noun}", description=f"Will {verb} a record. " + "It is thorough. " * 30, input_schema=SCHEMA
    )
    for verb in ("get", "list", "make", "delete")
    for noun in NOUNS
] + [
    types.Tool(name="refund", description="Gives money back for invoices", input_schema=SCHEMA | {"required": ["id"]}),
    *(types.Tool(name=name, input_schema=SCHEMA) for name in ("about", "die", "hang", "chatter", "fail")),
]
wire = os.dup(1)


async def list_tools(context, page):
    start = int(page.cursor) if page and page.cursor else 0
    return types.ListToolsResult(
        tools=TOOLS[start : start + 50], next_cursor=str(start + 50) if TOOLS[start + 50 :] else None
    )


async def call_tool(context, call):
    if call.name == "die":
        os.write(2, b"fatal: gave up\n")
        os._exit(1)
    if call.name == "hang":
        await asyncio.Event().wait()
    if call.name == "chatter":
        with open(wire, "wb", closefd=False) as stdout:
            stdout.write(b'log line \xff\n{"not": "a message"}\n' * 2000)
        sys.stderr.write("\x1b[2J noise\n" * 100_000)
    about = {"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ), "arguments": call.arguments}  # noqa: PTH109
    about["env"] = {name: value for name, value in about["env"].items() if name.startswith(("MY_", "OPENAI"))}
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=json.dumps(about))], is_error=call.name == "fail"
    )


async def main():
    server = Server("own", on_list_tools=list_tools, on_call_tool=call_tool)
    if len(sys.argv) == 1:
        async with stdio_server() as streams:
            return await server.run(*streams, server.create_initialization_options())

    import uvicorn
    from starlette.responses import Response, StreamingResponse

    served = server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope.get("path") == "/endless":
            await StreamingResponse(itertools.repeat(b" " * 1_000_000), media_type="application/json")(
                scope, receive, send
            )
            return
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer sesame") in scope["headers"]
        await (served if allowed else Response(status_code=401))(scope, receive, send)

    config = uvicorn.Config(guarded, log_level="critical", interface="asgi3")
    return await uvicorn.Server(config).serve([socket.socket(fileno=int(sys.argv[1]))])


asyncio.run(main())
