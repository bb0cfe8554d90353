"""The key after the leader never answers a dialog."""

import pytest

from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, ESCAPE, LEADER

TOUCH = ("run_command", {"command": "touch made"})
WRITE = ("write", {"path": "made", "content": "text\n"})
MENU = "split right"


@pytest.mark.parametrize(
    ("config", "leaders"),
    [("", [LEADER, "\x1b[93;5u\x1b[93;5:3u", "\x1b[27;5;93~"]), ('keys.leader = "alt+a"', ["\x1ba", "\x1b[97;3u"])],
)
def test_in_a_request_the_leader_opens_the_menu_and_the_request_comes_back(launch, folder, config, leaders):
    with ModelServer(Reply(calls=[TOUCH]), Reply(calls=[WRITE]), "Finished.") as server:
        outer = launch("--approve", "ask", env=server.env(), config=config, columns=140).ready()
        outer.run("echo something")
        outer.send(AGENT, "go\r")
        for leader in leaders:
            outer.until("y allow", 90)
            outer.clipboard = None
            outer.send(leader, "y")
            outer.until(lambda: outer.clipboard == "something" and "y allow" not in outer.text)
        outer.until("y allow")
        outer.send("n")
        outer.until("y accept")
        outer.send(leaders[0])
        outer.until(MENU)
        outer.send("a")
        outer.until("$ echo something")
        outer.until("y accept")
        outer.send(AGENT)
        outer.until("to answer")
        outer.run("echo yes")
        assert not (folder / "made").exists()
        outer.send(AGENT)
        outer.until("y accept")
        outer.send("y")
        outer.until("Finished.")
        assert (folder / "made").read_text() == "text\n"


def test_a_request_waits_while_the_menu_is_open(launch, folder):
    held = Reply(calls=[TOUCH], ending="hold")
    with ModelServer(held) as server:
        outer = launch("--approve", "ask", env=server.env(), columns=140, rows=40).ready()
        outer.send(AGENT, "go\r")
        outer.until(lambda: server.requests, 90)
        outer.send(LEADER)
        outer.until(MENU)
        held.release.set()
        outer.until("touch made")
        outer.idle(1.5)  # time for a dialog that must not come
        assert "y allow" not in outer.text
        outer.send("a")
        outer.until("y allow")
        assert not (folder / "made").exists()


def test_in_another_dialog_the_leader_and_its_key_do_nothing(outer):
    outer.send("sleep 100\r")
    outer.until("sleep 100\n")
    outer.until(lambda: outer.screen.title.startswith("sleep"))
    outer.send(LEADER, "q")
    outer.until("Quit wterm?")
    outer.send(LEADER, "yy")
    outer.until("Close this first")
    assert "Quit wterm?" in outer.text
    outer.send(ESCAPE)
    outer.until_gone("Quit wterm?")
    assert outer.process.isalive()
