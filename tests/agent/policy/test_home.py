import pytest

from agent.protocol.client import Verdict
from common.project import project_root
from tests.support.basics import git, write_files
from tests.support.clients import workbench


@pytest.fixture
def dotfiles(home):
    write_files(home, {"notes/diary.txt": "dear diary", "app/a.py": "code", "cloned/src/a.py": ""})
    git(home, "init")
    git(home, "add", "notes")
    git(home, "commit", "-m", "first")
    git(home / "cloned", "init")
    write_files(home, {"notes/diary.txt": "dear diary, again"})
    return home


def test_a_repository_in_the_home_folder_is_no_project_of_the_folders_under_it(dotfiles):
    assert project_root(dotfiles / "app") == dotfiles / "app"
    assert project_root(dotfiles / "cloned/src") == dotfiles / "cloned"


@pytest.mark.parametrize("start", ["", "app"])
async def test_the_home_folder_is_not_read_unasked(dotfiles, start):
    calls = [
        ("read_files", {"files": ["~/notes/diary.txt"]}),
        ("grep", {"pattern": "dear", "path": "~"}),
        ("open_review", {}),
        *(("run_command", {"command": one}) for one in ("cat ~/notes/*", "git show", "git diff", "git grep dear :/")),
    ]
    async with workbench(project_root(dotfiles / start)) as bench:
        bench.client.answers = [Verdict("no")] * len(calls)
        results = [await bench.call(name, **arguments) for name, arguments in calls]
    assert [result.text for result in results if result.ok or "dear diary" in result.text] == []


async def test_a_folder_under_it_is_read_freely_and_the_settings_can_open_it_all(dotfiles):
    async with workbench(dotfiles / "app") as bench:
        assert "code" in (await bench.call("read_files", files=["a.py"])).text
    async with workbench(dotfiles, policy={"readable": ["~"]}) as other:
        assert "dear" in (await other.call("read_files", files=["notes/diary.txt"])).text
    assert not bench.client.approvals + other.client.approvals
