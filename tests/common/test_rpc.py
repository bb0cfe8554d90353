"""Both ends of a connection, over a real socket."""

import asyncio
import socket

import pytest

from common.errors import WtermError
from common.framing import HeaderFraming, LineFraming
from common.rpc import METHOD_NOT_FOUND, Disconnected, JsonRpc, RpcConnection, RpcError
from tests.support.basics import until


class Echo(RpcConnection):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.seen = []

    def on_notification(self, method, params):
        self.seen.append((method, params))

    async def on_request(self, method, params):
        match method:
            case "echo":
                return params
            case "ask back":
                return await self.request("echo", params)
            case "refuse":
                raise WtermError("not today")
            case "divide":
                return 1 / params
            case "hang":
                self.seen.append("began")
                try:
                    await asyncio.Event().wait()
                finally:
                    self.seen.append("ended")
        return await super().on_request(method, params)


@pytest.fixture(params=[LineFraming, HeaderFraming])
async def ends(request):
    streams = [await asyncio.open_unix_connection(sock=end) for end in socket.socketpair()]
    pair = [Echo("peer", end, request.param(), JsonRpc()) for end in streams]
    yield pair
    for end in pair:
        await end.disconnect()


async def test_each_request_gets_its_own_result_in_either_direction(ends):
    values = [0, "", "two\nlines", "caf\udce9.py", {"a": [None]}, "x" * 300_000]
    assert await asyncio.gather(*(ends[0].request("ask back", value) for value in values)) == values


async def test_notifications_arrive_in_order_and_before_a_later_request(ends):
    client, server = ends
    client.notify("first", {})
    client.notify("second")
    await client.request("echo")
    assert server.seen == [("first", {}), ("second", None)]


async def test_a_failure_is_an_answer_and_the_connection_goes_on(ends):
    client, _ = ends
    with pytest.raises(RpcError, match=r"^not today$"):
        await client.request("refuse")
    with pytest.raises(RpcError, match="ZeroDivisionError"):
        await client.request("divide", 0)
    with pytest.raises(RpcError, match="dance is not supported") as unknown:
        await client.request("dance")
    assert unknown.value.code == METHOD_NOT_FOUND
    assert await client.request("divide", 2) == 0.5


async def test_cancelling_a_request_stops_its_handler(ends):
    client, server = ends
    asking = asyncio.create_task(client.request("hang"))
    await until(lambda: server.seen)
    asking.cancel()
    await until(lambda: server.seen == ["began", "ended"])


@pytest.mark.parametrize("leaver", [0, 1])
async def test_either_end_leaving_fails_the_request_and_stops_its_handler(ends, leaver):
    client, server = ends
    asking = asyncio.create_task(client.request("hang"))
    await until(lambda: server.seen)
    await ends[leaver].disconnect()
    with pytest.raises(Disconnected):
        await asking
    await until(lambda: server.seen == ["began", "ended"])


async def test_a_socket_is_closed_even_if_the_connection_never_ran():
    ours, theirs = [await asyncio.open_unix_connection(sock=end) for end in socket.socketpair()]
    await RpcConnection("peer", ours, LineFraming(), JsonRpc()).disconnect()
    assert await theirs[0].read() == b""
    theirs[1].close()
