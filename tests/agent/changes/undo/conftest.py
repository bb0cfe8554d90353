import pytest

from tests.support.basics import git, write_files
from tests.support.clients import workbench
from tests.support.turns import FILES


@pytest.fixture
async def bench(project):
    write_files(project, FILES)
    (project / "run").chmod(0o755)
    git(project, "add", ".")
    git(project, "commit", "-m", "start")
    async with workbench(project, "all") as bench:
        yield bench
