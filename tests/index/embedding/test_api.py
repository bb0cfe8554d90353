import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.embedding.api import HostedEmbedder, Limits, batches
from tests.index.indexes import EmbeddingServer, meaning_of

MODELS = ["openai/text-embedding-3-small", "voyage/voyage-code-3", "ollama/nomic-embed-text"]
TEXTS = ["car", "dog", "money", "sky"]


@pytest.fixture
def server(monkeypatch):
    with EmbeddingServer() as server:
        server.set_variables(monkeypatch)
        yield server


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("asked", "dimensions"), [(0, 16), (256, 256)])
def test_each_provider_gives_vectors_in_order_and_of_the_length_asked_for(server, model, asked, dimensions):
    embedder = HostedEmbedder(model, asked)
    assert np.allclose(embedder.embed(TEXTS), [meaning_of(text, dimensions) for text in TEXTS])
    assert embedder.identity.endswith(f"-{dimensions}")


def test_no_request_holds_more_than_500_texts(server):
    assert len(HostedEmbedder(MODELS[0], 8).embed(["car"] * 1100)) == 1100
    assert [len(request["input"]) for request in server.requests] == [500, 500, 100]


def test_a_batch_that_the_provider_finds_too_large_is_halved(server):
    server.refuse = lambda texts: len(texts) > 1 and 413
    assert np.allclose(HostedEmbedder(MODELS[0], 8).embed(TEXTS), [meaning_of(text, 8) for text in TEXTS])


def test_one_text_that_is_always_refused_does_not_hold_up_the_others(server):
    server.refuse = lambda texts: "dog" in texts and 400
    assert HostedEmbedder(MODELS[0], 8).embed(TEXTS).any(axis=1).tolist() == [True, False, True, True]


def test_a_provider_that_refuses_everything_is_a_failure(server):
    server.refuse = lambda texts: 400
    with pytest.raises(Exception, match="refused by the script"):
        HostedEmbedder(MODELS[0], 8).embed(TEXTS)


@given(st.lists(st.text("a한😀", min_size=1, max_size=12)))
def test_batches_keep_every_limit_and_every_text(texts):
    made = list(batches(texts, Limits(texts=3, batch_bytes=30, text_bytes=20)))
    assert all(0 < len(batch) <= 3 and len("".join(batch).encode()) <= 30 for batch in made)
    sent = [text for batch in made for text in batch]
    assert all(text.startswith(cut) and 0 < len(cut.encode()) <= 20 for text, cut in zip(texts, sent, strict=True))
