import shutil

from index.store import database
from tests.index.indexes import CountingEmbedder, Index, functions
from tests.support.basics import write_files


def test_a_damaged_index_is_rebuilt(project, indexed):
    index = indexed({"a.py": "apple = 1"})
    index.store.close()
    index.store.path.write_bytes(b"not a database" * 1000)
    assert Index(project, index.store.path.parent).update().found("apple") == ["a.py"]


def test_the_index_of_another_format_is_left_as_it_is(project, indexed, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "FORMAT", database.FORMAT + 1)
        newer = indexed({"a.py": "apple = 1"})
    newer.store.close()
    before = newer.store.path.read_bytes()
    assert Index(project, newer.store.path.parent).update().found("apple") == ["a.py"]
    assert newer.store.path.read_bytes() == before


def test_only_the_user_can_read_the_index(indexed):
    folder = indexed({"a.py": "x"}).store.path.parent
    assert [path for path in (folder, *folder.iterdir()) if path.stat().st_mode & 0o077] == []


def test_the_space_of_deleted_vectors_comes_back(project, indexed):
    write_files(project, {f"{n % 9}/{n}.txt": f"note {n}" for n in range(900)})
    index = indexed(embedder=CountingEmbedder(dimensions=1024))
    index.store.checkpoint()
    before = index.store.path.stat().st_size
    for folder in range(8):
        shutil.rmtree(project / str(folder))
    index.update().store.checkpoint()
    assert index.store.path.stat().st_size < before / 3
    assert len(index.search("note")) == 10


def test_editing_again_and_again_does_not_grow_the_index(project, indexed):
    index, sizes = indexed(embedder=CountingEmbedder(dimensions=256)), []
    for version in range(16):
        write_files(project, {f"{n}.py": functions(1) + f"version = {version}" for n in range(100)})
        index.update().store.checkpoint()
        sizes.append(index.store.path.stat().st_size)
    assert max(sizes[8:]) < 1.3 * max(sizes[:8])
