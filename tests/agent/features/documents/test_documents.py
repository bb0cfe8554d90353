import os

import pytest

from agent.core.conversations import store as conversations
from agent.features.documents import artifacts
from agent.features.documents.store import document_names, load_document, plain_name, save_document
from agent.protocol.client import Verdict
from agent.protocol.events import Plan, PlanStep
from common.errors import WtermError
from common.folders import data_dir
from tests.support.basics import git, write_files
from tests.support.clients import workbench

PLAN = "# Ship it\n\n- [x] build\n- [ ] test\n  - [ ] twice\n\n```\n- [ ] an example\n```\n"


@pytest.fixture
async def bench(project):
    async with workbench(project) as bench:
        yield bench


async def test_a_document_outlasts_its_conversation_outside_the_project(bench, project):
    bench.context.planning = True
    assert (await bench.call("documents", action="create", name="My Notes.md", content="one\n")).ok
    async with workbench(project) as later:
        assert (await later.call("documents", action="read")).text == "my-notes"
        assert (await later.call("documents", action="read", name="my-notes")).text.endswith("one\n")
    assert git(project, "status", "--porcelain") == ""
    assert {path.stat().st_mode & 0o777 for path in data_dir().rglob("*.md")} == {0o600}


async def test_every_edit_is_a_version(bench):
    await bench.call("documents", action="create", name="n", content="one\n")
    assert "+two" in (await bench.call("documents", action="edit", name="n", old="one", new="two")).diff
    await bench.call("documents", action="edit", name="n", content="three\n")
    assert (await bench.call("documents", action="read", name="n", version=2)).text == "n, version 2 of 3:\ntwo\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_a_checklist_shows_its_progress(bench, ending):
    await bench.call("documents", action="create", name="plan", content="\ufeff" + PLAN.replace("\n", ending))
    await bench.call("documents", action="edit", name="plan", old="[ ] test", new="[X] test")
    steps = (PlanStep("build", True), PlanStep("test", True), PlanStep("twice", False))
    assert [event for event in bench.events if isinstance(event, Plan)][-1] == Plan("Ship it", steps)


async def test_the_user_s_edit_is_not_replaced_unread(bench, project):
    await bench.call("documents", action="create", name="n", content="one\n")
    save_document(project, "n", "mine\n", replacing=None)
    assert not (await bench.call("documents", action="edit", name="n", content="two\n")).ok
    assert load_document(project, "n").text == "mine\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"action": "create", "name": "N", "content": "x"}, "exists already"),
        ({"action": "create", "name": "m"}, "Give `content`"),
        ({"action": "create", "name": "/..", "content": "x"}, "needs a name"),
        ({"action": "create", "name": "m", "content": "x" * 300_000}, "at most"),
        ({"action": "edit", "name": "n", "old": "absent", "new": "x"}, "not found"),
        ({"action": "read", "name": "m"}, "This project has: n"),
        ({"action": "read", "name": "n", "version": 7}, "versions 1 to 1"),
    ],
)
async def test_a_bad_call_says_why_and_saves_nothing(bench, project, arguments, said):
    await bench.call("documents", action="create", name="n", content="one\n")
    assert said in (await bench.call("documents", **arguments)).text
    assert (document_names(project), load_document(project, "n").latest) == (["n"], 1)


def test_a_name_is_never_a_path():
    assert plain_name("../../계획 v1.2/x") == "계획-v1.2-x"


def test_documents_of_a_newer_version_are_refused(project):
    save_document(project, "n", "x", replacing=0)
    (data_dir() / "documents" / "format").write_text("2")
    with pytest.raises(WtermError, match="newer wterm"):
        save_document(project, "n", "y", replacing=1)


async def test_an_artifact_is_a_copy_that_goes_with_its_conversation(bench, project):
    for content in (b"\0one", b"\0two"):
        write_files(project, {"out.bin": content})
        await bench.call("attach_artifact", path="out.bin")
    kept = artifacts.artifacts_in(bench.context.conversation.folder)
    assert {path.name: path.read_bytes() for path in kept} == {"out.bin": b"\0one", "out-2.bin": b"\0two"}
    conversations.delete(bench.context.conversation.id)
    assert not kept[0].exists()


async def test_only_an_allowed_regular_file_within_the_limit_is_attached(bench, project, monkeypatch):
    monkeypatch.setattr(artifacts, "MAX_BYTES", 5)
    write_files(project, {".env": "P=1", "big": "123456"})
    os.mkfifo(project / "pipe")
    bench.client.answers = [Verdict("no")]
    for name in (".env", "big", "pipe", "absent", "."):
        assert not (await bench.call("attach_artifact", path=name)).ok
    assert artifacts.artifacts_in(bench.context.conversation.folder) == []
