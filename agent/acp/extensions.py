"""The `_wterm/…` methods. Each carries one call of a method of ours, and takes its types from that method."""

import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, get_type_hints

import msgspec
from acp import RequestError

from agent.protocol.client import Client, NobodyToAsk
from agent.protocol.conversations import Conversations
from agent.protocol.terminals import Terminals
from common.errors import WtermError

Json = dict[str, Any]
Send = Callable[[str, Json], Awaitable[Any]]

VERSION = 1
EVENT = "wterm/event"
TERMINAL_METHODS = tuple(name for name in vars(Terminals) if not name.startswith("_"))
CONVERSATION_METHODS = tuple(name for name in vars(Conversations) if not name.startswith("_"))
USER_METHODS = (Client.review.__name__, Client.ask.__name__)

_FAILED = -32603
_SIGN_IN = -32000
_NOBODY = -31001


def offer(**features: bool) -> Json:
    """The `_meta` of our capabilities."""
    return {"wterm": {"version": VERSION} | features}


def offered(meta: Json | None) -> Json:
    """The other side's features; empty unless it speaks this version."""
    theirs = (meta or {}).get("wterm")
    return theirs if isinstance(theirs, dict) and theirs.get("version") == VERSION else {}


@contextmanager
def as_request_errors() -> Iterator[None]:
    try:
        yield
    except (WtermError, OSError, msgspec.ValidationError) as error:
        raise RequestError(_NOBODY if isinstance(error, NobodyToAsk) else _FAILED, str(error)) from None


@contextmanager
def as_wterm_errors() -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        if error.code == _SIGN_IN:
            raise WtermError(f"{error}. Run the agent's own command in the terminal, and sign in there.") from None
        data = error.data
        details = (data.get("details") or data.get("message")) if isinstance(data, dict) else data
        kind = NobodyToAsk if error.code == _NOBODY else WtermError
        raise kind(f"{error}: {details}" if details else str(error)) from None


class Remote:
    """Stands for an object on the other side that implements `protocol`."""

    def __init__(self, protocol: type, send: Send, session_id: str) -> None:
        self._protocol, self._send, self._session_id = protocol, send, session_id

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        method = getattr(self._protocol, name)

        async def call(*values: object, **named: object) -> Any:
            _self, *given = inspect.signature(method).bind(None, *values, **named).arguments.items()
            params = {"sessionId": self._session_id, "arguments": msgspec.to_builtins(dict(given))}
            with as_wterm_errors():
                answer = await self._send(f"wterm/{name}", params)
            return msgspec.convert(answer.get("value"), _hints(method)["return"])

        return call


async def answer(protocol: type, targets: Mapping[str, object], method: str, params: Json) -> Json:
    """Serve a Remote's call. `targets` has the object for each method that may be called."""
    name = method.removeprefix("wterm/")
    if name == method or name not in targets:
        raise RequestError.method_not_found(f"_{method}")
    hints = _hints(getattr(protocol, name))
    with as_request_errors():
        given = params.get("arguments", {})
        arguments = {key: msgspec.convert(value, hints[key]) for key, value in given.items() if key in hints}
        return {"value": msgspec.to_builtins(await getattr(targets[name], name)(**arguments))}


@cache
def _hints(method: Callable[..., Any]) -> Json:
    return get_type_hints(method)
