"""`ssh HOST wterm acp`, through an sshd that the test starts on loopback."""

import os
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.basics import WTERM, needs, wait_for, write_files
from tests.support.chats import chat
from tests.support.model_server import ModelServer, Reply

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin") or "sshd"


@pytest.fixture
def ssh(tmp_path):
    """The command that reaches the server."""
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    if os.geteuid() == 0 and Path("/run").is_dir():
        Path("/run/sshd").mkdir(exist_ok=True)
    settings = (f"ListenAddress=127.0.0.1:{port}", f"AuthorizedKeysFile={tmp_path}/user.pub", "StrictModes=no")
    settings += ("PasswordAuthentication=no", "KbdInteractiveAuthentication=no", "UsePAM=no", f"PidFile={tmp_path}/pid")
    options = [f"-o{setting}" for setting in settings]
    with subprocess.Popen([SSHD, "-D", "-f", os.devnull, "-h", tmp_path / "host", *options]) as server:
        try:
            wait_for((tmp_path / "pid").exists)
            trusting = ["-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={tmp_path}/known", "-oBatchMode=yes"]
            yield ["ssh", "-F", os.devnull, "-i", f"{tmp_path}/user", "-p", str(port), *trusting, "127.0.0.1"]
        finally:
            server.terminate()


@needs("ssh", "ssh-keygen", SSHD)
async def test_a_remote_worker_works_there_under_its_own_policy(project, tmp_path, ssh):
    far = tmp_path.resolve() / "far"
    write_files(far, {"home/.config/wterm/config.toml": '[policy]\ndeny = ["rm"]\n', "work/kept.txt": "x"})
    calls = [
        ("run_command", {"command": "rm kept.txt"}),
        ("run_command", {"command": 'echo "$SSH_CONNECTION" > made.txt'}),
        ("read_terminal", {}),
    ]
    with ModelServer(Reply(calls=calls), "Done over there.") as theirs:
        variables = [f"{name}={value}" for name, value in (theirs.env() | {"HOME": far / "home"}).items()]
        worker = {"command": [*ssh, shlex.join(["env", *variables, WTERM, "acp"])], "directory": str(far / "work")}
        start = Reply(calls=[("start_agent", {"prompt": "tidy up", "worker": "far"})])
        async with chat(project, start, "Good.", agents={"far": worker}, approve="all") as it:
            assert await it.say("delegate") == "done"
    assert "Done over there." in it.requests[1].results[0]
    assert [(approval.asker, "made.txt" in approval.subject) for approval in it.client.approvals] == [("far", True)]
    assert (far / "work/made.txt").read_text().startswith("127.0.0.1")
    assert (far / "work/kept.txt").exists()
    assert "no terminal pane" in theirs.requests[1].results[2]
    assert [path.name for path in project.iterdir()] == [".git"]
