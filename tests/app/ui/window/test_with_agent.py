"""Where the panes meet the agent and the indexer."""

import re

from tests.support.basics import write_files
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, LEADER


def test_one_key_asks_the_agent_to_fix_the_last_failure_and_a_block_can_be_attached(launch):
    with ModelServer("It was the number.", "Seen.") as server:
        outer = launch(env=server.env(), columns=140).ready()
        outer.run("sh -c 'echo bad $((6 * 7)); exit 3'")
        outer.run("echo fine $((7 * 8))")
        outer.send(LEADER, "f")
        outer.until("It was the number.", 90)
        assert "bad 42" in server.requests[0].text
        assert "status 3" in server.requests[0].text
        assert "fine 56" not in server.requests[0].text
        outer.send(LEADER, "a", "and this?\r")
        outer.until("Seen.")
        assert "fine 56" in server.requests[1].text


def test_a_command_is_described_without_narrowing_the_shell(launch):
    with ModelServer("echo $COLUMNS wide") as server:
        outer = launch(env=server.env(), columns=80).ready()
        outer.send(LEADER, "d", "say how wide\r")
        outer.until("echo $COLUMNS wide", 90)
        outer.send("\r")
        outer.until("80 wide")


def test_a_handed_over_program_gets_a_tab_and_gives_the_keyboard_back_to_the_panel(launch):
    def hand_over(request):
        handle = re.search(r"\b(?:handle|id|command)\W+(\w*\d\w*)", request.results[-1])[1]
        return Reply(calls=[("hand_over", {"handle": handle, "reason": "Type the word"})])

    run = ("run_command", {"command": "read -p 'word? ' word; echo got $word", "wait_until_completion": False})
    with ModelServer(Reply(calls=[run]), hand_over, "All done.") as server:
        outer = launch("--approve", "all", env=server.env(), columns=140).ready()
        outer.send(AGENT, "go\r")
        outer.until("x hands back", 90)
        outer.send("sesame\r")
        outer.until("All done.")
        outer.send("more")
        outer.until("❯ more")
        assert "got sesame" in server.requests[-1].text


def test_a_killed_indexer_is_started_again(launch, project):
    write_files(project, {"one.py": "x = 1\n"})
    outer = launch(cwd=project, columns=160).ready()
    outer.until("1 file")
    [indexer] = [child for child in outer.window.children() if "index.indexer" in child.cmdline()]
    indexer.kill()
    write_files(project, {"two.py": "y = 2\n"})
    outer.until("2 files")


def test_in_a_full_screen_program_the_status_line_names_the_keys_that_do_reach_the_agent(launch):
    outer = launch().ready()
    outer.send("printf '\\033[?1049h'; read\r")
    outer.until("ctrl+] ctrl+g agent")


def test_the_last_shells_exit_asks_before_it_ends_a_turn(launch):
    with ModelServer(Reply("Half", ending="hold")) as server:
        outer = launch(env=server.env(), columns=140).ready()
        outer.send(AGENT, "go\r")
        outer.until("Half", 90)
        outer.send(AGENT, "exit\r")
        outer.until("Quit wterm?")
        outer.send("n")
        outer.until_gone("Quit wterm?")
        outer.send("echo $((6 * 7))\r")
        outer.until("42")
        outer.send("exit\r")
        outer.until("the agent's turn")
        outer.send("y")
        assert outer.wait() == 0
