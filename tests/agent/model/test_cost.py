"""`max_cost` holds for a model that litellm has no price for."""

from functools import partial

import pytest

from agent.protocol.events import Usage
from tests.support.chats import chat
from tests.support.model_server import Reply

unlisted = partial(Reply, model="x")
LOOK = [("glob", {"pattern": "*"})]
OWN_KEY = {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 2.75}}


@pytest.mark.parametrize(
    ("model", "usage"),
    [("openrouter/some/model", {"cost": 3}), ("openrouter/some/model", OWN_KEY), ("openai/gpt-4o", {"cost": 3.0})],
)
async def test_the_cost_that_the_provider_reports_counts(project, monkeypatch, model, usage):
    async with chat(project, otherwise=unlisted(calls=LOOK, usage=usage), model=model) as it:
        monkeypatch.setenv("OPENROUTER_API_BASE", it.server.url)
        monkeypatch.setenv("OPENROUTER_API_KEY", "scripted")
        assert await it.say("go") == "limit"
    assert (len(it.requests), it.seen(Usage)[-1].cost) == (4, 12)


async def test_with_no_cost_each_turns_tokens_are_bounded_and_that_is_said(project):
    async with chat(project, otherwise=unlisted(calls=LOOK, input_tokens=7_000), model="openai/x", max_cost=0.1) as it:
        assert [await it.say("go"), await it.say("go on")] == ["limit"] * 2
    assert (len(it.requests), it.seen(Usage)[-1].cost) == (6, None)
    assert "21,060 tokens is unknown" in it.notices


async def test_the_tokens_of_children_and_summaries_count(project):
    start = unlisted(calls=[("start_agent", {"prompt": "look"})])
    async with chat(project, start, unlisted("Found.", input_tokens=30_000), model="openai/x", max_cost=0.1) as it:
        assert await it.say("go") == "limit"
        it.server.script.append(unlisted("Notes.", input_tokens=500))
        await it.say("/compact")
        assert it.session.context.unpriced_tokens == 520


@pytest.mark.parametrize(("provider", "usage"), [("ollama", {}), ("keyless", {}), ("openai", {"cost": 0})])
async def test_a_local_or_free_model_costs_nothing(project, monkeypatch, provider, usage):
    options = {"provider": provider} if provider == "ollama" else {"model": "openai/x"}
    async with chat(project, unlisted(calls=LOOK, usage=usage), unlisted("Done."), max_cost=0.0001, **options) as it:
        if provider == "keyless":
            monkeypatch.delenv("OPENAI_API_KEY")
        assert await it.say("go") == "done"
