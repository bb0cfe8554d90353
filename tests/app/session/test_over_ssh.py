"""A connection to a real sshd drops under vim, a flood and a streaming turn."""

import shlex

from tests.support.basics import WTERM, needs, wait_for
from tests.support.model_server import ModelServer, Reply
from tests.support.outer import AGENT, ESCAPE, LEADER, plain_environment
from tests.support.sessions import listed
from tests.support.sshd import needs_ssh, sshd

FLOOD = "until [ -e stop ]; do seq 20000; echo >> rounds; done; echo flooded$((1 + 1))"


@needs_ssh
@needs("vim")
def test_all_goes_on_and_is_there_for_the_next_connection(launch, folder, home, shared_cache, tmp_path):
    held = Reply("Streaming", ending="hold", calls=[("run_command", {"command": "touch made"})])
    with sshd(tmp_path) as ssh, ModelServer(held, "All done.") as server:
        ours = {"HOME": home, "XDG_CACHE_HOME": shared_cache, "WTERM_EMBEDDER": "none", **server.env()}
        ours |= {name: plain_environment()[name] for name in ("SHELL", "LANG", "PYTHON_KEYRING_BACKEND")}

        def connect(*words):
            remote = ["env", "-u", "XDG_RUNTIME_DIR", *(f"{name}={value}" for name, value in ours.items()), WTERM]
            return launch(argv=[*ssh[:-1], "-t", ssh[-1], shlex.join([*remote, *words])], columns=160, rows=30)

        first = connect("--approve", "all", str(folder)).ready()
        first.send("vim -u NONE -N -c 'set ruler' notes\r")
        first.until('"notes"')
        first.send("ibefore", LEADER, "-", FLOOD, "\r", AGENT, "go\r")
        first.until("Streaming", 90)
        first.process.kill(9)

        wait_for(lambda: not listed()["work"]["attached"])
        rounds = (folder / "rounds").stat().st_size
        held.release.set()
        wait_for(lambda: (folder / "made").exists() and (folder / "rounds").stat().st_size > rounds + 20)
        (folder / "stop").touch()

        second = connect("attach")
        second.until(lambda: all(text in second.text for text in ("before", "flooded2", "All done.")))
        second.send(AGENT, LEADER, "o", " and after", ESCAPE)
        second.until("1,16")
        second.send(":wq\r")
        second.until(lambda: (folder / "notes").exists() and (folder / "notes").read_text() == "before and after\n")
