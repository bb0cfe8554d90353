"""The panel in the real window, with the real agent and a scripted model."""

import json
import re
import sys
from pathlib import Path

from agent.core.conversations import store
from agent.core.conversations.conversation import Conversation
from agent.model.entries import AssistantEntry, UserEntry
from tests.support.basics import write_files
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, ESCAPE, LEADER, PROMPT, Outer

GUEST = Path(__file__).parents[1] / "agent" / "acp" / "guest_agent.py"


def test_a_password_is_asked_for_out_of_the_shells_way_and_reaches_no_model(project):
    command = "read -s -p 'Password: ' word; echo; echo length ${#word}"
    held = Reply(calls=[("run_command", {"command": command})], ending="hold")
    with ModelServer(held, "Signed in.") as server, Outer("--approve", "ask", cwd=project, env=server.env()) as outer:
        outer.ready().send(AGENT, "sign in\r", AGENT)
        outer.until(lambda: server.requests)
        held.release.set()
        outer.until("to answer")
        outer.run("echo yes$((1+1))")
        outer.until("yes2")
        outer.send(AGENT)
        outer.until("y allow")
        outer.send("y")
        outer.until("hands back")
        outer.send("hunter2\r")
        outer.until("Signed in.")
        assert "length 7" in server.requests[-1].text
        assert "hunter2" not in server.requests[-1].text + outer.text
        outer.send("back here")
        outer.until("❯ back here")


def test_a_first_launch_picks_a_model_and_a_second_continues(project):
    held = Reply("Half of an", ending="hold")
    with ModelServer("First answer.", held, "```\ntouch described\n```") as server:
        with Outer(cwd=project, env={"OLLAMA_HOST": server.url}) as outer:
            outer.ready().send(AGENT, "안녕 agent\r")
            outer.until("Where is the model?")
            outer.send("ollama\r")
            outer.until("scripted")
            outer.send("\r")
            outer.until("First answer.")
            outer.until_gone("Working")
        assert store.search(project)[0].title == "안녕 agent"
        with Outer("--continue", cwd=project) as outer:
            outer.until("First answer.")
            outer.send("go on\r")
            outer.until("Half of an")
            outer.send(ESCAPE)
            outer.until("Stopped.")
            outer.send(LEADER, "d", "make a file\r")
            outer.until(f"{PROMPT} touch described")
            assert not (project / "described").exists()


def test_another_agent_writes_through_our_review(project, home):
    command = json.dumps([sys.executable, str(GUEST)])
    settings = f'agent = "other"\n[agents.other]\ncommand = {command}\n'
    write_files(home, {".config/wterm/config.toml": settings})
    with Outer("--approve", "ask", cwd=project) as outer:
        outer.ready().send(AGENT)
        outer.until("other can act outside")
        outer.send("write it\r")
        outer.until("y accept")
        assert not (project / "a.txt").exists()
        outer.send("y")
        outer.until("written")
        assert (project / "a.txt").read_text() == "it"
        outer.until_gone("Working")
        outer.send("run echo $((6*7))\r")
        outer.until("│ 42 0")


def test_a_resumed_conversation_has_each_answer_under_its_question(project):
    conversation = Conversation(project)
    for word in ("one", "two", "three"):
        with conversation.taking_turn(f"ask-{word}"):
            conversation.add(UserEntry(f"ask-{word}", "content"))
            conversation.add(AssistantEntry("m", f"say-{word}"))
    conversation.add(UserEntry("", "a child has reported"))
    conversation.add(AssistantEntry("m", "say-more"))
    with Outer("--continue", cwd=project, env={"WTERM_MODEL": "openai/gpt-4o"}) as outer:
        outer.until("say-more")
        shown = [found[0] for line in outer.lines if (found := re.search(r"(ask|say)-\S+", line))]
    assert shown == ["ask-one", "say-one", "ask-two", "say-two", "ask-three", "say-three", "say-more"]
