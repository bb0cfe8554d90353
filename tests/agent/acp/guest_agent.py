"""An ACP agent on the SDK alone, which knows nothing of wterm. The prompt names what it does."""

import asyncio
import os
import sys

import acp
from acp import schema

OPTIONS = [
    schema.PermissionOption(option_id="go", name="Go", kind="allow_once"),
    schema.PermissionOption(option_id="stop", name="Stop", kind="reject_once"),
]


class Guest:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, cwd, **_):
        if cwd.endswith("locked"):
            raise acp.RequestError.auth_required()
        self.cwd = cwd
        return schema.NewSessionResponse(session_id="guest")

    async def cancel(self, **_):
        pass

    async def prompt(self, prompt, **_):
        action, _, argument = prompt[0].text.partition(" ")
        await self.client.session_update("guest", schema.ToolCallStart(tool_call_id="t", title=action, kind="execute"))
        try:
            said = await getattr(self, f"do_{action}")(argument)
        except acp.RequestError as error:
            said = f"refused: {error}"
        await self.client.session_update("guest", schema.ToolCallProgress(tool_call_id="t", status="completed"))
        await self.client.session_update("guest", schema.AgentMessageChunk(content=schema.TextContentBlock(text=said)))
        return schema.PromptResponse(stop_reason="cancelled" if said == "cancelled" else "end_turn")

    async def permission(self, **fields):
        response = await self.client.request_permission(
            "guest", schema.ToolCallUpdate(tool_call_id="t", **fields), OPTIONS
        )
        return getattr(response.outcome, "option_id", "cancelled")

    async def do_ask(self, _):
        return await self.permission(raw_input={"command": "rm -r build"})

    async def do_read(self, name):
        return (await self.client.read_text_file("guest", f"{self.cwd}/{name}", line=2, limit=1)).content

    async def do_write(self, text):
        await self.client.write_text_file("guest", f"{self.cwd}/a.txt", text)
        return "written"

    async def do_show_then_write(self, text):
        await self.permission(
            content=[schema.FileEditToolCallContent(path=f"{self.cwd}/a.txt", old_text="two", new_text="2")]
        )
        return await self.do_write(text)

    async def do_run(self, command):
        terminal = (await self.client.create_terminal("guest", command)).terminal_id
        status = await self.client.wait_for_terminal_exit("guest", terminal)
        output = await self.client.terminal_output("guest", terminal)
        await self.client.release_terminal("guest", terminal)
        return f"{output.output.strip()} {status.exit_code}"

    async def do_habits(self, _):
        """A call that is refined after its start, and one that is first named when leave is asked."""
        start = schema.ToolCallStart(tool_call_id="a", title="Terminal", status="pending", raw_input={})
        await self.client.session_update("guest", start)
        await self.client.session_update("guest", schema.ToolCallProgress(tool_call_id="a", title="ls -l"))
        await self.client.request_permission("guest", schema.ToolCallUpdate(tool_call_id="b", title="make"), OPTIONS)
        for call_id in "abb":
            done = schema.ToolCallProgress(tool_call_id=call_id, status="completed", raw_output="fine")
            await self.client.session_update("guest", done)
        return "done"

    async def do_die(self, _):
        print("out of cheese", file=sys.stderr, flush=True)
        os._exit(1)


asyncio.run(acp.run_agent(Guest()))
