"""The real program in a PTY, and a real holder with the test for its window."""

import sys
from pathlib import Path

import pytest

from app.session.address import Address, folders
from app.session.holder_link import HolderLink
from app.session.processes import start_holder
from common.folders import private
from tests.support.outer import PROMPT, Outer

# Sets the modes in its argument, then appends all that it is sent to a file, until it gets ~~~.
RECORDER = r"""
import os, sys, termios, tty
before, seen = termios.tcgetattr(0), b""
tty.setraw(0)
with open("received", "wb", buffering=0) as file:
    os.write(1, sys.argv[1].replace("^", "\x1b").encode() + b"recording")
    while not seen.endswith(b"~~~"):
        file.write(chunk := os.read(0, 65536))
        seen = seen[-3:] + chunk
termios.tcsetattr(0, termios.TCSANOW, before)
os.write(1, b"\x1bc")
"""


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """Spares each window the parsing of Ghostty's headers."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def folder(tmp_path):
    """No project, so no indexer starts."""
    (path := tmp_path.resolve() / "work").mkdir()
    return path


@pytest.fixture
def launch(folder, home, shared_cache):
    windows = []

    def launch(*words, config="", env=None, cwd=folder, errors=False, **options):
        if config:
            (home / ".config/wterm").mkdir(parents=True, exist_ok=True)
            (home / ".config/wterm/config.toml").write_text(config)
        env = {"XDG_CACHE_HOME": shared_cache, **(env or {})}
        windows.append((Outer(*words, cwd=cwd, env=env, **{"columns": 80, "rows": 24, **options}), errors))
        return windows[-1][0]

    yield launch
    for window, _ in windows:
        window.close()
    log = home / ".local/state/wterm/window.log"
    assert any(errors for _, errors in windows) or not log.exists(), log.read_text()


@pytest.fixture
def outer(launch):
    return launch().ready()


@pytest.fixture
def record(folder):
    """Start a raw program in the pane. Returns the function that ends it, and gives what it was sent."""
    (folder / "recorder.py").write_text(RECORDER)

    def start(outer, modes=""):
        outer.send(f"{sys.executable} -S recorder.py '{modes}'\r")
        outer.until("recording")

        def finish():
            outer.send("~~~")
            outer.until(lambda: outer.lines[0].startswith(PROMPT) and "recording" not in outer.text)
            return (folder / "received").read_bytes().removesuffix(b"~~~")

        return finish

    return start


@pytest.fixture
async def holder(home):
    address = Address.new(str(private(Path(folders()[0]))))
    link = HolderLink(address, *start_holder(address))
    link.take_shells({})
    yield link
    link.close()
