"""A program in a PTY: its text, its input and its end."""

import os

import psutil
import pytest

from agent.protocol.terminals import Keys
from app.terminal.program import Program
from app.terminal.pty import start_child
from common.errors import WtermError
from tests.support.basics import until


@pytest.fixture
async def start(tmp_path):
    started = []

    def start(script, columns=120, rows=40, **options):
        child = start_child(["sh", "-c", script], str(tmp_path), os.environ, (columns, rows))
        started.append(Program(child, columns, rows, **options))
        return started[-1]

    yield start
    for program in started:
        await program.aclose()


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_wrapped_lines_are_joined_and_progress_bars_collapse(start):
    program = start(r"printf '%0100d\n10%%\r50%%\r100%%\n' 7; exit 3", columns=20)
    assert await program.wait() == 3
    assert program.text() == "0" * 99 + "7\n100%"


@pytest.mark.parametrize("columns", [40, 80, 200, 400])
async def test_scrollback_keeps_the_lines_asked_for_and_stays_bounded(start, columns):
    program = start("seq 100000", columns=columns)
    await program.wait()
    lines = program.text().split("\n")
    assert lines[-1] == "100000"
    assert 10_000 <= len(lines) < 30_000


async def test_a_background_child_does_not_hold_the_exit_and_dies_on_close(start):
    program = start("trap '' HUP; sleep 600 & echo $!")
    assert await program.wait() == 0
    child = int(program.text())
    assert not gone(child)
    program.close()
    await until(lambda: gone(child))


async def test_a_signal_gives_128_plus_its_number(start):
    assert await start("kill -TERM $$").wait() == 143


async def test_a_broken_pipe_ends_the_writer_silently(start):
    program = start("yes | head -1")
    await program.wait()
    assert program.text() == "y"


async def test_megabytes_of_input_arrive_whole(start):
    program = start("stty raw -echo; echo ready; head -c 3000000 | wc -c")
    await until(lambda: "ready" in program.text())
    program.write(b"x" * 3_000_000)
    await program.wait()
    assert program.text().split() == ["ready", "3000000"]


@pytest.mark.parametrize(
    ("modes", "keys", "sent"),
    [
        ("", Keys(keys=("up", "Enter", "ctrl+c", "escape", "tab", "f5")), b"\x1b[A\r\x03\x1b\t\x1b[15~"),
        ("", Keys(keys=("alt+b", "shift+tab", "space", "G", "+", "ctrl+[", "ctrl+\\")), b"\x1bb\x1b[Z G+\x1b\x1c"),
        ("", Keys(keys=("Ctrl+D", "page_down", "backspace", "ctrl+]")), b"\x04\x1b[6~\x7f\x1d"),
        ("\x1b[?1h", Keys(keys=("up",)), b"\x1bOA"),
        ("\x1b[>1u", Keys(keys=("escape", "ctrl+c")), b"\x1b[27u\x1b[99;5u"),
        ("", Keys(paste="a\nb", text="c\n"), b"a\rbc\r"),
        ("\x1b[?2004h", Keys(paste="a\x1b[201~\nb"), b"\x1b[200~a [201~\nb\x1b[201~"),
    ],
)
async def test_input_is_encoded_for_the_modes_that_the_program_set(start, modes, keys, sent):
    program = start("sleep 600")
    program.screen.feed(modes.encode())
    assert program.encode(keys) == sent


async def test_an_unknown_key_is_named(start):
    with pytest.raises(WtermError, match="hyper"):
        start("sleep 600").send(Keys(keys=("hyper+x",)))


async def test_a_missing_program_or_folder_is_a_plain_error(tmp_path):
    with pytest.raises(WtermError, match="not found"):
        Program.start(["no-such-program"], str(tmp_path), os.environ)
    with pytest.raises(WtermError, match="not a folder"):
        Program.start(["sh"], str(tmp_path / "missing"), os.environ)
