"""The undocumented names that we read of litellm's stream are there, and a turn works without them."""

from agent.model import stream_internals
from agent.model.response import Response
from common.litellm_loader import load_litellm
from tests.support.model_server import ModelServer, Reply


def request_to(server):
    messages = [{"role": "user", "content": "hi"}]
    return {"model": "openai/gpt-4o", "messages": messages, "api_base": f"{server.url}/v1", "api_key": "scripted"}


async def test_the_installed_litellm_has_each_name():
    options = {"stream": True, "stream_options": {"include_usage": True}}
    with ModelServer(Reply("Whole.", usage={"cost": 0.25})) as server:
        stream = await load_litellm().acompletion(**request_to(server), **options)
        assert stream_internals.was_cut_off(stream)  # as it would be if it ended here
        was_last = [stream_internals.sent_last_chunk(stream) async for _ in stream]
    assert was_last.index(True) == len(was_last) - 1
    assert not stream_internals.was_cut_off(stream)
    usages = [getattr(chunk, "usage", None) for chunk in stream_internals.chunks_as_received(stream)]
    assert 0.25 in [getattr(usage, "cost", None) for usage in usages]


async def test_a_stream_that_gives_only_chunks_is_still_read(monkeypatch):
    real = load_litellm().acompletion

    async def only_chunks(**request):
        return (chunk async for chunk in await real(**request))

    monkeypatch.setattr(load_litellm(), "acompletion", only_chunks)
    response = Response("openai/gpt-4o", lambda event: None)
    with ModelServer("Whole.") as server:
        await response.read(request_to(server), first_wait=60, later_wait=60, mask=str)
    assert (response.text, response.finish_reason) == ("Whole.", "stop")
