import itertools

import pytest

from tests.index.indexes import Index, build_static_model
from tests.support.basics import write_files


@pytest.fixture
def indexed(project, tmp_path):
    """Writes files into the project, and gives a new index of it."""
    numbers, made = itertools.count(), []

    def build(files=None, root=project, **options):
        write_files(root, files or {})
        made.append(Index(root, tmp_path / f"index-{next(numbers)}", **options))
        return made[-1].update()

    yield build
    for index in made:
        index.store.close()


@pytest.fixture(scope="session")
def static_model(tmp_path_factory):
    return build_static_model(tmp_path_factory.mktemp("static-model"))
