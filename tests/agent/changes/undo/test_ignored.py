"""Ignored files, and the copies of secret ones."""

import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from agent.changes.undo.store import checkpoint_folder, store_path
from tests.support.basics import git, write_files
from tests.support.turns import state, turn

IGNORED = {".env": "KEY=real\n", "conf/local.yml": "mine\n", "data/app.db": "rows\n", "data/app.db-wal": "log\n"}


@pytest.fixture(autouse=True)
def ignored(bench, project, home):
    rules = ".env*\n!.env.example\nlocal.yml\ndata/\nnode_modules/\n"
    write_files(project, IGNORED | {".gitignore": rules, ".env.example": "KEY=\n", "node_modules/a/i.js": "i\n"})
    write_files(home, {"setup.sh": "echo KEY= > .env; echo x > made", "local.yml": "theirs\n"})


def kept_contents(project):
    with closing(sqlite3.connect(store_path(project))) as database:
        return [zlib.decompress(data) for (data,) in database.execute("SELECT data FROM blobs")]


@pytest.mark.parametrize("with_git", [True, False])
@pytest.mark.parametrize(
    "command",
    [
        "cp .env.example .env",
        "rm .env",
        "mv .env .env.local",
        "echo x >> .env; echo y > .env.test",
        "cp ~/local.yml conf/",
        "cd conf && sed -i.bak s/mine/x/ *.yml",
        "python3 -c \"open('.env', 'w')\"",
        "rm -r data",
        "find . -name 'local.*' -delete",
    ],
)
async def test_one_that_a_command_named_or_deleted_comes_back_and_no_earlier_turn(bench, project, command, with_git):
    if not with_git:
        shutil.rmtree(project / ".git")
    await turn(bench, ("a.txt", "1", "one"))
    before = state(project)
    await turn(bench, command)
    await bench.command("undo")
    assert state(project) == before


async def test_another_is_named_and_left_until_the_user_asks(bench, project):
    await turn(bench, "sh ~/setup.sh")
    said = await bench.command("undo")
    assert ".env was left as it is: it is ignored by git, and the command did not name it." in said
    assert ((project / ".env").read_text(), (project / "made").exists()) == ("KEY=\n", False)
    await bench.command("undo", "left")
    assert (project / ".env").read_text() == "KEY=real\n"


async def test_a_server_s_database_is_left_with_the_log_that_it_removed(bench, project, home):
    write_files(home, {"server.sh": "echo more >> data/app.db; rm data/app.db-wal"})
    await turn(bench, "ls data; sh ~/server.sh")
    after = state(project)
    said = await bench.command("undo")
    assert ("data/app.db was left" in said, "data/app.db-wal was not put back" in said) == (True, True)
    assert state(project) == after


async def test_removed_dependencies_are_named_and_the_turn_before_stays(bench, project):
    await turn(bench, ("a.txt", "1", "one"))
    await turn(bench, "rm -r node_modules")
    assert "node_modules was not put back: undo keeps no copy" in await bench.command("undo")
    assert (project / "a.txt").read_text().startswith("one")


async def test_only_a_secret_file_that_changed_is_copied(bench, project):
    write_files(project, {"prod.env": "KEY=untracked\n"})
    await turn(bench, "echo x > a.txt")
    assert not {b"KEY=real\n", b"KEY=untracked\n", b"mine\n"} & set(kept_contents(project))
    assert list(checkpoint_folder().iterdir()) == [store_path(project)]
    await turn(bench, "rm prod.env")
    assert {b"KEY=real\n", b"KEY=untracked\n"} & set(kept_contents(project)) == {b"KEY=untracked\n"}


async def test_a_tracked_secret_file_comes_back_private(bench, project):
    write_files(project, {"deploy.pem": "key\n"})
    git(project, "add", "deploy.pem")
    git(project, "commit", "-m", "key")
    await turn(bench, "rm deploy.pem")
    await bench.command("undo")
    assert (project / "deploy.pem").stat().st_mode & 0o777 == 0o600
