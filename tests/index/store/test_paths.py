import os
import time

from filelock import FileLock

from common.folders import private
from index.store.paths import embeddings_folder, index_folder, lock_path, mark_used, prune


def make_index(root, days_ago=0):
    folder = private(index_folder(root))
    mark_used(root)
    age(folder / "root", days_ago)
    return folder


def age(path, days):
    path.touch()
    os.utime(path, (time.time() - days * 86_400,) * 2)
    return path


def test_indexes_of_gone_or_long_unvisited_projects_are_removed(tmp_path):
    kept = make_index(private(tmp_path / "recent"), 29)
    removed = [make_index(private(tmp_path / "old"), 31), make_index(tmp_path / "gone")]
    prune()
    assert kept.exists()
    assert not any(folder.exists() for folder in removed)


def test_an_index_in_use_stays_however_old(tmp_path):
    folder = make_index(tmp_path, 400)
    database = age(folder / "index-1.sqlite", 400)
    with FileLock(lock_path(folder)):
        prune()
    assert database.exists()


def test_long_unused_formats_and_models_are_removed(tmp_path):
    folder, models = make_index(tmp_path), private(embeddings_folder())
    kept = [age(folder / "index-9.sqlite", 1), age(models / "a.sqlite", 60)]
    removed = [age(folder / "index-0.sqlite", 31), age(models / "b.sqlite", 91)]
    prune()
    assert all(path.exists() for path in kept)
    assert not any(path.exists() for path in removed)
