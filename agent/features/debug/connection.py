"""The Debug Adapter Protocol with one adapter: requests, and the state that its events tell of."""

import asyncio
import re
from typing import Any

from common.errors import WtermError
from common.peer import Child, Message, Peer

MAX_OUTPUT_CHARACTERS = 200_000
REQUEST_SECONDS = 30


class Connection(Peer):
    def __init__(self, name: str, address: Child | int) -> None:
        super().__init__(name, address)
        self.capabilities: Message = {}
        self.initialized = False
        self.stopped: Message | None = None  # the event, while the program is paused
        self.terminated = False
        self.exit_status: int | None = None
        self.debuggee_pid: int | None = None
        self.breakpoint_news: dict[int, Message] = {}  # by id: an adapter may place one only once the code is loaded
        self.output = ""  # the end of it
        self.output_total = 0

    async def request(self, command: str, arguments: Message, seconds: float = REQUEST_SECONDS) -> Any:
        number = self.next_number()
        message = {"seq": number, "type": "request", "command": command, "arguments": arguments}
        try:
            async with asyncio.timeout(seconds):
                reply = await self.exchange(number, message)
        except TimeoutError:
            raise WtermError(f"{self.name} did not answer `{command}` in {seconds:g} s.") from None
        body = reply.get("body") or {}
        if not reply.get("success"):
            raise WtermError(_why(reply) or f"`{command}` failed")
        return body

    def receive(self, message: Message) -> None:
        if message["type"] == "response":
            self.deliver(message["request_seq"], message)
        elif message["type"] == "request":  # such as for a terminal, which is not offered
            refusal = {"request_seq": message["seq"], "command": message["command"], "success": False}
            self.send({"seq": self.next_number(), "type": "response", **refusal})
        else:
            self._note(message["event"], message.get("body") or {})
            self.wake()

    def _note(self, event: str, body: Message) -> None:
        match event:
            case "initialized":
                self.initialized = True
            case "stopped" if not (self.stopped and body.get("preserveFocusHint")):
                self.stopped = body
            case "process":
                self.debuggee_pid = body.get("systemProcessId")
            case "capabilities":
                self.capabilities |= body["capabilities"]
            case "breakpoint":
                self.breakpoint_news[body["breakpoint"]["id"]] = body["breakpoint"]
            case "exited":
                self.exit_status = body.get("exitCode")
            case "terminated":
                self.terminated = True
            case "output" if body.get("category") != "telemetry":
                self.output = (self.output + body["output"])[-MAX_OUTPUT_CHARACTERS:]
                self.output_total += len(body["output"])


def _why(reply: Message) -> str:
    """`message` may be a mere code, such as "notStopped". The error in the body is what is meant to be shown."""
    error = (reply.get("body") or {}).get("error") or {}
    values = error.get("variables") or {}
    shown = re.sub(r"\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), error.get("format", ""))
    return str(shown or reply.get("message") or "").strip()
