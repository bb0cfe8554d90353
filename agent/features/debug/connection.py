"""The Debug Adapter Protocol with one adapter: requests, and the state that its events tell of."""

import asyncio
import re
from typing import Any

from common.errors import WtermError
from common.framing import HeaderFraming
from common.rpc import Endpoint, Json, RpcConnection, RpcError, RpcRequest, RpcResponse

MAX_OUTPUT_CHARACTERS = 200_000
REQUEST_SECONDS = 30


class DapDialect:
    cancel_method = ""

    def encode_request(self, request: RpcRequest) -> Json:
        return {"seq": request.id, "type": "request", "command": request.method, "arguments": request.params}

    def encode_response(self, request: RpcRequest, outcome: Any, number: int) -> Json:
        about = {"seq": number, "type": "response", "request_seq": request.id, "command": request.method}
        failed = isinstance(outcome, RpcError)
        return about | ({"success": False, "message": str(outcome)} if failed else {"success": True, "body": outcome})

    def decode(self, message: Json) -> RpcRequest | RpcResponse:
        body = message.get("body") or {}
        if message["type"] == "response":
            return RpcResponse(message["request_seq"], body if message.get("success") else RpcError(_why(message)))
        if message["type"] == "request":
            return RpcRequest(message["seq"], message["command"], message.get("arguments"))
        return RpcRequest(None, message["event"], body)


class DapConnection(RpcConnection):
    """The adapter's own requests, such as for a terminal, are refused."""

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        super().__init__(name, endpoint, HeaderFraming(), DapDialect())
        self.capabilities: Json = {}
        self.initialized = False
        self.stopped: Json | None = None  # the event, while the program is paused
        self.terminated = False
        self.exit_status: int | None = None
        self.debuggee_pid: int | None = None
        self.breakpoint_updates: dict[int, Json] = {}  # by id: an adapter may place one only once the code is loaded
        self.output = ""  # the end of it
        self.output_total = 0

    async def request(self, method: str, params: object = None, seconds: float = REQUEST_SECONDS) -> Any:
        try:
            async with asyncio.timeout(seconds):
                return await super().request(method, params)
        except TimeoutError:
            raise WtermError(f"{self.name} did not answer `{method}` in {seconds:g} s.") from None

    def on_notification(self, method: str, params: Any) -> None:
        self._note(method, params)
        self.wake()

    def _note(self, event: str, body: Json) -> None:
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
                self.breakpoint_updates[body["breakpoint"]["id"]] = body["breakpoint"]
            case "exited":
                self.exit_status = body.get("exitCode")
            case "terminated":
                self.terminated = True
            case "output" if body.get("category") != "telemetry":
                self.output = (self.output + body["output"])[-MAX_OUTPUT_CHARACTERS:]
                self.output_total += len(body["output"])


def _why(reply: Json) -> str:
    """`message` may be a mere code, such as "notStopped". The error in the body is what is meant to be shown."""
    error = (reply.get("body") or {}).get("error") or {}
    values = error.get("variables") or {}
    shown = re.sub(r"\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), error.get("format", ""))
    return str(shown or reply.get("message") or "").strip() or f"`{reply.get('command')}` failed"
