"""The agent's commands as a person meets them, through a real PTY."""

from tests.support.basics import write_files
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, Outer


def running(command):
    return Reply(calls=[("run_command", {"command": command, "rationale": "To see that it works"})])


def test_always_allow_and_a_password_typed_by_the_user(project, home):
    login = '#!/bin/bash\nread -rsp "Password for $REGION: " word; echo; echo "got ${#word} letters"\n'
    write_files(project, {"login.sh": login})
    (project / "login.sh").chmod(0o755)
    script = (running("./login.sh"), running("./login.sh --check </dev/null || true"), "Logged in.")
    with ModelServer(*script) as server, Outer("--approve", "ask", cwd=project, env=server.env("openai")) as outer:
        outer.ready()
        outer.run("export REGION=north")
        outer.send(AGENT, "log in\r")
        outer.until("y allow")
        assert "./login.sh …" in outer.text
        outer.send("a")
        outer.until("hands back")
        outer.until("Password for north")
        outer.send("hunter2\r")
        outer.until("Logged in.")
    assert "got 7 letters" in server.requests[-1].results[0]
    assert not any("hunter2" in request.text for request in server.requests)
    assert not [file for file in home.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
