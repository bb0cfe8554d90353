"""Review and undo, in the real window and at the command line."""

import json

from tests.support.basics import run_wterm, write_files
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, Outer

BEFORE = "".join(f"line {n}\n" for n in range(20))
PATCH = "*** Begin Patch\n*** Update File: f.txt\n@@\n-line 1\n+first\n@@\n-line 18\n+second\n*** End Patch"


def test_one_hunk_is_taken_edited_undone_and_redone(project):
    write_files(project, {"f.txt": BEFORE, "../editor": '#!/bin/sh\nfor last; do :; done; echo mine >> "$last"\n'})
    (project.parent / "editor").chmod(0o755)
    landed = BEFORE.replace("line 1\n", "first\n") + "mine\n"
    with (
        ModelServer(Reply(calls=[("apply_patch", {"patch": PATCH})]), "Patched.") as server,
        Outer("--approve", "ask", cwd=project, env=server.env() | {"EDITOR": project.parent / "editor"}) as outer,
    ):
        outer.ready().send(AGENT, "patch it\r")
        for shown, keys in (("y accept", "\t\t "), ("accept 1 of 2", "e"), ("edited: by you", "y")):
            outer.until(shown)
            assert (project / "f.txt").read_text() == BEFORE
            outer.send(keys)
        outer.until("Patched.")
        assert (project / "f.txt").read_text() == landed
        assert all(line in server.requests[-1].results[-1] for line in ("-second", "+line 18", "+mine"))

        for command, said, content in (("/undo", "Reverted", BEFORE), ("/redo", "Redid", landed)):
            outer.send(command, "\r")
            outer.until("y accept")
            outer.send("y")
            outer.until(said)
            assert (project / "f.txt").read_text() == content


def test_wterm_undo_takes_back_a_run_of_wterm_tool(project):
    write_files(project, {"d/f.txt": BEFORE})
    calls = ["edit", json.dumps({"path": "d/f.txt", "old": "line 0", "new": "zero"})]
    run_wterm("tool", "--approve", "all", *calls, "run_command", json.dumps({"command": "touch made"}), cwd=project)

    unattended = run_wterm("undo", cwd=project)
    assert (unattended.returncode, "-zero" in unattended.stdout, (project / "made").exists()) == (1, True, True)
    assert run_wterm("undo", "--yes", cwd=project / "d").returncode == 0
    assert ((project / "d/f.txt").read_text(), (project / "made").exists()) == (BEFORE, False)
    assert "nothing to undo" in run_wterm("undo", "--yes", cwd=project).stderr

    with Outer("undo", "--redo", cwd=project) as outer:
        outer.until("y accepts")
        outer.send("y\r")
        assert outer.wait() == 0
    assert (project / "made").exists()
