"""Data of every format opens as release 2966b68 wrote it.

The folder of that name holds its files. A database is there as a dump, `PROJECT` in a name is the project's key,
`@ROOT@` and `@HEX_ROOT@` are its path, and the journal's paths are relative.
"""

import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from agent.changes import commit
from agent.changes.undo.store import store_path
from agent.core.conversations import store
from agent.features.documents.artifacts import artifacts_in
from agent.features.documents.store import load_document
from agent.features.review import comments
from agent.model.credentials import stored_key
from agent.policy import log
from agent.policy.grants import Grant, grants_in
from agent.policy.secrets.prompt_history import read_history
from agent.policy.trust import is_trusted
from app.settings import load_settings
from app.terminal import history
from app.terminal.window_file import ended_windows
from common.database import connect
from common.folders import config_dir, data_dir, state_dir
from common.project import project_key
from index.team.server.schema import open_database
from tests.index.team.teams import Site, serving, sources
from tests.support.basics import run_wterm, write_files

RELEASED = Path(__file__).with_name("2966b68")
CONVERSATION = "c8b2f76980df"


@pytest.fixture(autouse=True)
def released(project, tmp_path):
    folders = {"config": config_dir(), "data": data_dir(), "state": state_dir(), "team": tmp_path / "team"}
    for source in filter(Path.is_file, RELEASED.rglob("*")):
        top, *rest = source.relative_to(RELEASED).parts
        name = "/".join(rest).replace("PROJECT", project_key(project))
        content = source.read_bytes().replace(b"@ROOT@", bytes(project))
        if source.suffix == ".sql":
            with closing(connect(folders[top] / name.removesuffix(".sql"))) as database:
                database.execute(content.decode().replace("@HEX_ROOT@", bytes(project).hex()))
        else:
            write_files(folders[top], {name: content})
    write_files(project, {"a.txt": "edited\nmore\n", "new.txt": "n\n", ".mcp.json": "{}\n"})


def test_settings_and_credentials(project):
    settings = load_settings(project)
    assert (settings.model, list(settings.policy.deny)) == ("openai/gpt-4o", ["git push"])
    assert stored_key("openai") == "made-up-key"


def test_a_conversation_and_its_artifacts(project):
    assert [(one.id, one.title) for one in store.search(project, "edited")] == [(CONVERSATION, "Edit a.txt")]
    _, prompt, _, read, edit, result, answer = (entry for _, entry in store.entries(CONVERSATION))
    assert (prompt.typed, read.text, edit.calls[0].name) == ("Edit a.txt", "a.txt\n1\told", "edit")
    assert (result.diff[-13:], answer.text, answer.input_tokens) == ("-old\n+edited\n", "It is edited.", 100)
    [artifact] = artifacts_in(store.folder_of(CONVERSATION))
    assert (artifact.name, artifact.read_text()) == ("new.txt", "n\n")


def test_checkpoints_are_undone_and_lose_their_copies_of_unchanged_secrets(project):
    with closing(connect(store_path(project))) as database:
        database.execute("UPDATE turns SET time = ?", (time.time(),))
        blobs = {zlib.decompress(data): data for (data,) in database.execute("SELECT data FROM blobs")}
    secret = blobs[b"KEY=made-up-value\n"]
    assert secret in store_path(project).read_bytes()
    for text in ("edited\n", "old\n"):
        assert run_wterm("undo", "--yes", cwd=project).returncode == 0
        assert [path.read_text() for path in project.glob("*.txt")] == [text]
    assert secret not in store_path(project).read_bytes()


def test_the_journal_of_an_interrupted_write_is_rolled_back(project, monkeypatch):
    write_files(project, {"half.txt": "after\n"})
    monkeypatch.chdir(project)
    commit.recover()
    assert (project / "half.txt").read_text() == "before\n"


def test_trust_grants_and_decisions(project):
    assert is_trusted(project)
    assert grants_in(project) == [Grant("prefix", "make test")]
    assert "allowed   write a.txt" in log.latest(project, 10)


def test_documents_and_review_comments(project, monkeypatch):
    assert [load_document(project, "plan", version).text for version in (1, None)] == ["First\n", "Second\n"]
    monkeypatch.setattr(comments, "KEPT_DAYS", 100_000)
    [comment] = comments.load_comments(project)
    assert (comment.path, comment.line, comment.author, comment.text) == ("a.txt", 1, "you", "Why?")


def test_histories_and_a_lost_window(project):
    assert history.recorded() == [history.Entry("make test", str(project), 2, 1.0)]
    assert read_history() == ["Edit a.txt\nand say so"]
    [ended] = ended_windows(())
    [tab] = ended.window.tabs
    [block] = tab.root.first.blocks
    assert (tab.name, tab.root.second.cwd, block.command, block.output) == ("work", str(project), "make test", "failed")


def test_a_team_server_keeps_its_members_and_lends_its_vectors(tmp_path):
    with closing(open_database(str(tmp_path / "team"))) as database, serving(database) as url:
        site = Site(database, url)
        assert site.rows("SELECT team, name, fingerprint FROM members") == [("red", "ann", None)]
        site.rows("UPDATE indexes SET used = ?", int(time.time()))
        assert site.client("bob", sources(range(2))).sync() == 0
