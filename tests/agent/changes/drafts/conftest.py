import pytest

from tests.support.drafts import committed, drafting


@pytest.fixture
def root(project):
    return committed(project)


@pytest.fixture
async def it(root):
    async with drafting(root) as drafter:
        yield drafter
