import shutil

import numpy as np
import pytest

from common.errors import WtermError
from index.embedding import cache
from index.embedding.backfill import Backfill
from index.store.vectors import pack
from tests.index.indexes import CountingEmbedder, Index, functions
from tests.support.basics import write_files

FILES = {"src/a.py": functions(6), "src/b.py": functions(4, "other")}


@pytest.fixture
def embedder():
    return CountingEmbedder()


def test_an_edit_embeds_only_its_fragment(project, indexed, embedder):
    index = indexed(FILES, embedder=embedder)
    assert len(embedder.texts) == 10
    write_files(project, {"src/a.py": FILES["src/a.py"].replace("step_2_5", "changed")})
    index.update()
    assert ["changed" in text for text in embedder.texts[10:]] == [True]


def test_moving_a_folder_embeds_nothing(project, indexed, embedder):
    index = indexed(FILES, embedder=embedder)
    (project / "src").rename(project / "lib")
    assert (index.update().totals.vectors, len(embedder.texts)) == (10, 10)


def test_a_clone_embeds_nothing(project, indexed, embedder, tmp_path):
    indexed(FILES, embedder=embedder)
    clone = indexed(root=shutil.copytree(project, tmp_path / "clone"), embedder=embedder)
    assert (clone.totals.vectors, len(embedder.texts)) == (10, 10)


def test_equal_texts_are_embedded_once(indexed, embedder):
    indexed({"a.py": "x = 1", "b.py": "x = 1"}, embedder=embedder)
    assert embedder.texts == ["x = 1"]


@pytest.mark.parametrize("other", [{"name": "another"}, {"dimensions": 32}])
def test_switching_models_replaces_every_vector_and_switching_back_is_free(project, indexed, embedder, other):
    folder, second = indexed(FILES, embedder=embedder).store.path.parent, CountingEmbedder(**other)
    switched = Index(project, folder, second).update()
    assert (len(second.texts), switched.column("SELECT DISTINCT length(vector) / 2 FROM vectors")) == (
        10,
        [second.dimensions],
    )
    assert (Index(project, folder, embedder).update().totals.vectors, len(embedder.texts)) == (10, 10)


def test_a_batch_from_the_model_before_a_switch_is_dropped(project, indexed, embedder):
    index = indexed(FILES)
    old, new = (Backfill(project, index.store, model) for model in (embedder, CountingEmbedder("another")))
    old.adopt_cached(), new.adopt_cached()
    old.embed_batch()
    assert index.totals.vectors == 0


def test_text_that_changed_since_it_was_indexed_is_not_embedded_under_the_old_hash(project, indexed, embedder):
    filler = Backfill(project, indexed({"a.py": "x = 1"}).store, embedder)
    filler.adopt_cached()
    write_files(project, {"a.py": "x = 2"})
    assert filler.embed_batch() == (0, {"a.py"})


def test_vectors_that_are_not_numbers_are_refused(indexed, embedder):
    embedder.embed = lambda texts: np.full((len(texts), 16), np.nan, np.float32)
    with pytest.raises(WtermError, match="not numbers"):
        indexed(FILES, embedder=embedder)


def test_a_full_cache_drops_its_oldest_vectors(monkeypatch):
    monkeypatch.setattr(cache, "MAX_VECTORS", 2)
    vectors = cache.VectorCache("model")
    vectors.put({b"a": b"1", b"b": b"2", b"c": b"3"})
    assert vectors.get([b"a", b"b", b"c"]) == {b"b": b"2", b"c": b"3"}


def test_vectors_from_elsewhere_fill_the_index_and_the_cache(project, indexed, embedder):
    filler = Backfill(project, (index := indexed(FILES)).store, embedder)
    filler.adopt_cached()
    given = dict.fromkeys(index.column("SELECT hash FROM fragments LIMIT 6"), pack(np.eye(16)[0]))
    filler.adopt(given)
    assert (index.totals.vectors, filler.cache.get(given), embedder.texts) == (6, given, [])
