"""What a window saves and shows the model holds no secret."""

from agent.policy.secrets.shapes import MASK
from common.folders import config_dir, state_dir
from tests.support.basics import write_files
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, LEADER

SECRETS = ("violet-lantern", "amber-harbour", "ghp_" + "r4Tq" * 9)


def saved():
    return {path.name: path.read_text() for path in state_dir().rglob("*") if path.is_file()}


def test_neither_the_model_nor_the_disk_gets_what_the_pane_shows(launch, folder):
    write_files(folder, {".env": f"SIGNING={SECRETS[0]}\n"})
    with ModelServer(Reply(calls=[("read_terminal", {"commands": 9})]), "Seen it.") as server:
        outer = launch(env=server.env(), columns=140).ready()
        for command in ("grep -r SIGN .", f"export DB_PASSWORD={SECRETS[1]}", "echo $DB_PASSWORD", "unset DB_PASSWORD"):
            outer.run(command)
        outer.run(f"echo {SECRETS[2]}")
        outer.send(AGENT, "look\r")
        outer.until("Seen it.", 90)
        outer.send(f"use {SECRETS[2]} and {SECRETS[0]}\r")
        outer.until(lambda: f"use {MASK} and {MASK}" in saved().get("prompts-v1.history", ""))
        outer.window.terminate()
        outer.wait()
    assert f"SIGNING={MASK}" in server.requests[1].results[0]
    assert [secret for secret in SECRETS if secret in server.requests[1].text + str(saved())] == []
    assert f"export DB_PASSWORD={MASK}" in saved()["commands-v1.jsonl"]

    again = launch().ready()
    again.until("last window")
    again.send(LEADER, "R")
    again.until(f"SIGNING={MASK}")
    again.send(LEADER, "r")
    again.until("saved without its secret")


def test_with_a_bad_rule_the_terminal_starts_and_the_agent_waits(launch, folder):
    with ModelServer("First.", otherwise="Second.") as server:
        outer = launch(env=server.env(), columns=200).ready()
        outer.send(AGENT, "one\r")
        outer.until("First.", 90)
        outer.until("Ask the agent")  # or the next prompt would steer this turn, under the old rules
        write_files(config_dir(), {"config.toml": '[policy]\ndeny = ["touch", "Bash(rm:*)"]'})
        outer.send("two\r")
        outer.until("`rm`.")
        other = launch(env=server.env(), columns=200)
        other.until("`rm`.")  # the message may wrap at any space
        other.run("true")
        assert len(server.requests) == 1
