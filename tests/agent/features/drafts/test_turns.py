"""Whole turns in a draft, with a model."""

import asyncio
import sys

import pytest

from agent.changes.drafts.store import open_drafts
from agent.features.deletion import delete_conversation
from agent.protocol.events import Notice, State
from agent.protocol.prompts import Prompt
from agent.protocol.review import ReviewVerdict
from tests.agent.features.lsp.projects import PATIENT, PYTHON
from tests.agent.features.mcp.test_calls import OWN, servers
from tests.agent.features.shell.test_running_commands import WatchedTerminals
from tests.support.basics import git, run_wterm, until
from tests.support.chats import chat
from tests.support.clients import workbench
from tests.support.drafts import committed, drafting, needs_drafts, without_overlays
from tests.support.model_server import Reply

pytestmark = needs_drafts

PYTEST = f"{sys.executable} -m pytest -q"
TEST = "from shapes import area\n\n\ndef test_area():\n    assert area(2) == 4\n"


def run(command):
    return Reply(calls=[("run_command", {"command": command})])


@pytest.fixture
def root(project):
    return committed(project, PYTHON.files | {"test_shapes.py": TEST, "test_else.py": "def test_else():\n    pass\n"})


async def test_one_review_has_the_summary_diagnostics_callers_and_what_was_tested(root):
    script = [
        run(PYTEST),
        run("sed -i 's/side: int/side: int, more: int/' shapes.py"),
        run(f"{PYTEST} test_else.py"),
        "Widened.",
    ]
    async with chat(root, *script, "It failed.", approve="draft", lsp=PATIENT) as it:
        await (await it.agent.indexes.client()).flush()
        it.client.answers += [ReviewVerdict(None, action="test"), ReviewVerdict(None)]
        await it.say("widen area")
        await it.say("and?")
    first, second = it.client.reviews
    assert "private copy" in it.requests[0].text
    assert (first.draft.summary, first.draft.unrun_tests) == ("Widened.", ("test_shapes.py",))
    assert [(run.status, run.is_stale, run.last_line[:8]) for run in first.draft.checks] == [
        (0, True, "2 passed"),
        (0, False, "1 passed"),
    ]
    found = {(finding.kind, finding.path.rpartition("/")[2]) for finding in first.findings}
    assert found >= {("error", "use.py"), ("caller", "use.py"), ("caller", "test_shapes.py")}
    assert (second.draft.checks[-1].status, second.draft.unrun_tests) == (1, ())
    assert "1 failed" in it.requests[-1].text
    assert (it.client.approvals, git(root, "status", "--short"), it.seen(State)[-1].draft) == ([], "", "1 file")


async def test_comments_go_back_to_the_model_and_the_turn_goes_on_to_another_review(root):
    async with chat(root, run("echo one > n"), "Done.", run("echo two > n"), "Redone.", "Yes.", approve="draft") as it:
        it.client.answers += [ReviewVerdict(None, "- n:1: say two", "revise")]
        assert await it.say("write n") == "done"
        assert ("n:1: say two" in it.requests[2].text, (root / "n").read_text()) == (True, "two\n")
        await it.say("is it in?")
        assert "Created n (+1 -0)" in it.requests[-1].text
        await it.say("/undo")
    assert not (root / "n").exists()


async def test_a_message_from_the_user_puts_the_review_off(root):
    async def never(review):
        it.client.reviews.append(review)
        await asyncio.Event().wait()

    async with chat(root, run("echo one > n"), "Done.", "Noted.", approve="draft") as it:
        it.client.review = never
        turn = asyncio.create_task(it.say("write n"))
        await until(lambda: it.client.reviews)
        assert it.session.steer(Prompt("wait"))
        assert (await turn, it.text) == ("done", "Done.Noted.")


async def test_a_draft_is_resumed_with_its_conversation_and_outlives_it(root):
    async with chat(root, run("echo one > n; echo kept > /tmp/t"), "Private words.", approve="draft") as first:
        first.client.answers += [ReviewVerdict(None)]
        await first.say("private task")
    again = {"conversation": first.conversation.id, "approve": "draft"}
    async with chat(root, run("cat n /tmp/t; echo two >> n"), ".", **again) as it:
        it.client.answers += [ReviewVerdict(None)]
        await it.say("go on")
        assert "one\nkept" in it.requests[-1].results[-1]
    delete_conversation(first.conversation.id)
    assert [(one.title, one.changes) for one in open_drafts(root)] == [("a deleted conversation", "1 file")]


@pytest.mark.parametrize(
    ("action", "told", "content"), [("accept", "Created n", "one"), ("discard", "discarded", "No such")]
)
async def test_the_command_line_settles_a_draft_that_is_in_use_and_the_model_is_told(root, action, told, content):
    async with chat(root, run("echo one > n"), ".", run("cat n"), ".", approve="draft") as it:
        it.client.answers += [ReviewVerdict(None)]
        await it.say("write n")
        assert (await asyncio.to_thread(run_wterm, "draft", action, cwd=root)).returncode == 0
        await it.say("go on")
    assert (told in it.requests[2].text, content in it.requests[3].results[-1]) == (True, True)
    assert (len(it.client.reviews), open_drafts(root)) == (1, [])


async def test_with_no_overlay_the_mode_is_ask_and_the_doctor_gives_the_remedy(root, tmp_path, monkeypatch):
    without_overlays(monkeypatch, tmp_path / "bin")
    async with chat(root, run("touch n"), ".", approve="draft") as it:
        await it.say("go")
    assert (len(it.client.approvals), it.seen(State)[-1].mode, "uid map" in it.notices) == (1, "ask", True)
    assert "no longer work in a draft" in it.requests[-1].text
    assert "AppArmor" in run_wterm("doctor", cwd=root).stdout.partition("!!  drafts")[2]


async def test_the_user_is_told_of_a_command_that_ends_with_the_draft(root):
    async with drafting(root) as it:
        await it.run("echo 1 > n")
        await it.call("run_command", command="cat", wait_seconds=0.01)
        await it.finish(ReviewVerdict(None, action="discard"))
        assert "running in the draft: cat." in [one for one in it.bench.events if isinstance(one, Notice)][-1].text


async def test_what_no_draft_covers_says_that_it_acts_on_the_real_project(root):
    async with workbench(root, "draft", terminals=WatchedTerminals(root), mcp=servers(own={"command": OWN})) as bench:
        called = await bench.call("call_mcp_tool", server="own", tool="about")
        typed = await bench.call("write_to_command", handle=0, text="ls")
        said = [called.text, typed.text, *(approval.reason for approval in bench.client.approvals)]
    assert ["acts on the real project" in text for text in said] == [True] * 4
