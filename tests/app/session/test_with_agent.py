"""The agent's turn, requests and conversation, while clients and windows come and go."""

import json
import os
import subprocess

from tests.support.basics import needs, run_wterm, wait_for
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, LEADER, with_changed_window
from tests.support.processes import alive, children_with
from tests.support.sessions import detach, kill_window, listed, only_session, window_of

QUICK_TO_REST = "import app.ui.conversation.idle_agent as it; it.DETACHED_SECONDS = 0.1"


def command(line):
    return Reply(calls=[("run_command", {"command": line})])


def agents():
    return children_with(window_of().pid, "acp")


def test_a_turn_and_its_commands_go_on_and_then_the_idle_agent_exits(launch, folder):
    held = Reply("Starting.", calls=[("run_command", {"command": "echo $DISPLAY > made"})], ending="hold")
    with ModelServer(held, "Finished.", command("echo $DISPLAY > made"), "Again.") as server:
        argv = with_changed_window(QUICK_TO_REST, "--approve", "all")
        first = launch(argv=argv, env=server.env() | {"DISPLAY": ":1"}, columns=140).ready()
        first.send(AGENT, "go\r")
        first.until("Starting.", 90)
        [agent] = agents()
        first.hang_up()
        wait_for(lambda: not listed()["work"]["attached"])
        assert listed()["work"]["running"] == ["the agent's turn"]
        held.release.set()
        wait_for(lambda: not alive(agent))
        assert (folder / "made").read_text() == ":1\n"

        second = launch("attach", env={"DISPLAY": ":2"}, columns=140)
        second.until("Finished.")
        second.send("more\r")
        second.until("Again.", 90)
    assert (folder / "made").read_text() == ":2\n"
    assert "Finished." in server.requests[2].text
    assert second.text.count("Finished.") == 1
    assert agents()[0].environ()["DISPLAY"] == ":2"


def test_an_agent_with_the_last_clients_variables_is_replaced(launch):
    with ModelServer("Hello.") as server:
        first = launch(env=server.env() | {"SSH_AUTH_SOCK": "/old"}, columns=140).ready()
        first.send(AGENT, "go\r")
        first.until("Hello.", 90)
        [old] = agents()
        second = launch("attach", env={"SSH_AUTH_SOCK": "/new"}, columns=140)
        second.until(lambda: not alive(old) and agents())
        assert agents()[0].environ()["SSH_AUTH_SOCK"] == "/new"


def test_a_request_waits_for_the_user_and_no_key_typed_ahead_answers_it(launch, folder):
    held = Reply("Starting.", calls=[("run_command", {"command": "touch first"})], ending="hold")
    with ModelServer(held, command("touch second"), "Finished.") as server:
        first = launch("--approve", "ask", env=server.env(), columns=140).ready()
        first.send(AGENT, "go\r")
        first.until("Starting.", 90)
        detach(first)
        held.release.set()
        wait_for(lambda: "a request that needs you" in listed()["work"]["running"])
        assert run_wterm("pane", "send", "1", "y\r", cwd="/").returncode == 0

        second = launch("attach", columns=140)
        second.send("y")
        second.until(lambda: "touch first" in second.text and "y allow" in second.text)
        assert not (folder / "first").exists()
        second.send("y")
        second.until(lambda: "touch second" in second.text and "y allow" in second.text)

        third = launch("attach", columns=140)  # while that one is on the screen
        third.send("y")
        third.until(lambda: "❯ yy" in third.text and "y allow" in third.text)
        assert ((folder / "first").exists(), (folder / "second").exists()) == (True, False)
        third.send("y")
        third.until("Finished.")
    assert (folder / "second").exists()


def test_after_a_crash_the_conversation_is_ready_to_go_on(launch):
    with ModelServer("The first answer.", Reply("Half", ending="hold"), "Going on.") as server:
        outer = launch("--approve", "edits", env=server.env(), columns=140).ready()
        outer.send(AGENT, "one\r")
        outer.until("The first answer.", 90)
        outer.send("two\r")
        outer.until("Half")
        outer.send("unsent")
        outer.until(lambda: "❯ unsent" in outer.text)
        run_wterm("pane", "split", cwd="/")  # a change of layout is left with the holder at once, with all else
        [agent] = agents()
        kill_window()
        outer.screen.feed(b"\x1b[2J")
        outer.send(" words")
        outer.until(lambda: all(text in outer.text for text in ("The first answer.", "was restarted", "edits")), 90)
        outer.until("❯ unsent words")
        outer.send("\r")
        outer.until("Going on.")
    assert not alive(agent)
    assert "The first answer." in server.requests[-1].text


def test_a_crash_resizes_no_program_beside_the_panel(launch, folder):
    outer = launch(columns=140).ready()
    outer.send(AGENT, LEADER, "<<\r", AGENT)
    outer.until("❯")
    outer.run("echo $COLUMNS > before; trap 'echo >> resized' WINCH")
    run_wterm("pane", "split", "--down", cwd="/")
    outer.until(lambda: (folder / "resized").exists())
    (folder / "resized").unlink()
    kill_window()
    outer.screen.feed(b"\x1b[2J")
    outer.until("❯")
    assert run_wterm("pane", "run", "1", "echo $COLUMNS", cwd="/").stdout == (folder / "before").read_text()
    assert not (folder / "resized").exists()


@needs("bwrap")
def test_the_sandbox_cannot_reach_a_session(launch, project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project / "state"))  # where the sandbox would otherwise let it write
    launch().ready()
    sockets = " ".join(only_session().address.path(role) for role in ("holder", "window"))
    probe = f"for one in {sockets}; do [ -S $one ] && echo found || echo hidden; done"
    assert subprocess.check_output(["sh", "-c", probe], text=True) == "found\nfound\n"
    done = run_wterm("tool", "--approve", "sandboxed", "run_command", json.dumps({"command": probe}), cwd=project)
    assert done.stdout.startswith("hidden\nhidden\n")
    inside = os.environ | {"WTERM_SANDBOX": "1", "XDG_STATE_HOME": str(tmp_path)}
    assert "The sandbox cannot reach the user's panes" in run_wterm("pane", "list", cwd="/", env=inside).stderr
