"""Documents, artifacts and code review, in the real window."""

from tests.support.basics import write_files
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, ESCAPE, Outer


def test_a_plan_shows_its_progress_is_edited_and_mentioned_and_an_artifact_is_kept(project):
    write_files(
        project,
        {"run.log": "all passed\n", "../editor": '#!/bin/sh\nfor last; do :; done; echo "- [ ] mine" >> "$last"\n'},
    )
    (project.parent / "editor").chmod(0o755)
    plan = ("documents", {"action": "create", "name": "plan", "content": "- [x] build\n- [ ] ship\n"})
    with (
        ModelServer(Reply(calls=[plan, ("attach_artifact", {"path": "run.log"})]), "Planned.", "Seen.") as server,
        Outer(cwd=project, env=server.env() | {"EDITOR": project.parent / "editor"}) as outer,
    ):
        outer.ready().send(AGENT, "plan it\r")
        outer.until("Planned.")
        outer.until("1/2")
        outer.send("/artifacts\r")
        outer.until("x export")
        outer.until("all passed")
        outer.send("ke")
        outer.until(lambda: "version 2 of 2" in outer.text and "x export" in outer.text)
        outer.send(ESCAPE)
        outer.until_gone("x export")
        outer.send("follow @doc:plan now\r")
        outer.until("Seen.")
        outer.until("1/3")
        assert "[ ] mine" in server.requests[-1].text


def test_review_does_the_round(project):
    write_files(project, {"new.py": "ratio = 1 / 0\n"})
    finding = ("review_comments", {"comments": [{"path": "new.py", "line": 1, "text": "Divides by zero"}]})
    with (
        ModelServer(Reply(calls=[finding, ("open_review", {})]), "One bug.", "Will fix.") as server,
        Outer(cwd=project, env=server.env()) as outer,
    ):
        outer.ready().send(AGENT, "/review\r")
        outer.until("send 1 comment")
        assert "agent: Divides by zero" in outer.text
        assert "+ratio = 1 / 0" in server.requests[0].text
        outer.send("jcNeeds a quick test\r")
        outer.until("send 2 comments")
        outer.send("y")
        outer.until("Will fix.")
        assert all(
            text in server.requests[-1].text for text in ("new.py:1: Needs a quick test", "new.py:1 (yours): Divides")
        )
