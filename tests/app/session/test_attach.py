"""Leaving a session, and coming back to it."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from app.session.address import Address
from app.session.channel import Channel
from app.session.listing import all_sessions
from tests.support.basics import WTERM, needs, run_wterm, wait_for
from tests.support.outer import ESCAPE, LEADER, PROMPT
from tests.support.sessions import detach, listed, only_session, shells_of


@pytest.mark.parametrize("way", ["key", "hang-up", "quit", signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_every_way_of_leaving_keeps_the_shell_and_restores_the_terminal(launch, way):
    first = launch(argv=["sh", "-c", f"{WTERM}; echo ended $?; read x"], columns=100).ready()
    first.run("kept=yes; printf '\\e[>1u'; false")
    first.until(lambda: first.screen.kitty_flags)
    if way == "hang-up":
        first.hang_up()
    else:
        keys = {"key": "D", "quit": "qd"}.get(way)
        first.send(LEADER, keys) if keys else psutil.Process(first.pid).children()[0].send_signal(way)
        if way != signal.SIGKILL:
            first.until(f"To return: wterm attach work\nended {0 if keys else 128 + way}")
        first.until(lambda: first.restored)
    wait_for(lambda: not listed()["work"]["attached"])
    second = launch("attach").ready()
    second.until("✗ exit 1")
    second.run("echo kept $kept")
    assert "kept yes" in second.text
    assert listed()["work"]["attached"]


def test_a_program_never_waits_for_a_client(launch, folder):
    first = launch().ready()
    first.send("until [ -e go ]; do sleep 0.05; done; seq 900000; touch done\r")
    first.until(lambda: only_session().summary.running)
    detach(first)
    (folder / "go").touch()
    wait_for((folder / "done").exists)
    second = launch("attach")
    second.until(f"900000\n{PROMPT}")
    second.send(LEADER, "/899000\r")
    second.until("899001")


def test_a_terminal_that_has_stopped_reading_holds_nothing_up(launch, folder):
    stalled = launch().ready()
    stalled.send("for n in $(seq 300); do seq -s ' ' $n 2000; sleep 0.01; done; touch done\r")
    wait_for((folder / "done").exists)
    second = launch("attach").ready()
    second.run("echo $((6 * 7))")
    assert "42" in second.text


def test_the_same_terminal_gets_the_same_picture(launch):
    first = launch(columns=100).ready()
    first.run("printf '\\e[31mred\\e[m \\e[1m漢字\\n'")
    first.send(LEADER, "c", LEADER, ",logs\r", LEADER, "p", LEADER, "|", "echo right\r")
    first.until(
        lambda: first.text.count(PROMPT) == 4 and "1 work   2 logs" in first.text and first.text.count("─ work") == 2
    )
    picture = first.lines[:-1]
    detach(first)
    second = launch("attach", columns=100)
    second.until(lambda: second.lines[:-1] == picture and " menu" in second.lines[-1])
    second.until(lambda: second.screen.title == "work – wterm")


@needs("vim")
def test_a_full_screen_program_fills_a_terminal_of_another_size(launch, folder):
    first = launch().ready()
    first.send("vim -u NONE -N -c 'set mouse=a ttymouse=sgr ruler' notes\r")
    first.until('"notes"')
    first.send("ione\rtwo\rthree", ESCAPE)
    first.until("3,5")
    first.hang_up()
    second = launch("attach", columns=120, rows=40)
    second.until(lambda: second.lines[37].startswith("~") and "3,5" in second.lines[38] and second.screen.wants_mouse)
    second.click(1, 1)
    second.until("2,2")
    second.send("x:wq\r")
    second.until(PROMPT)
    assert (folder / "notes").read_text() == "one\nto\nthree\n"


def test_a_programs_modes_reach_the_next_terminal(launch, record, folder):
    record(first := launch().ready(), "^[?2004h^[?1003h^[?1006h^[?1h^[>1u^[?2031h")
    detach(first)
    second = launch("attach", light=True)
    second.until(lambda: second.screen.kitty_flags == 1 and second.screen.mode(1003) and second.screen.mode(1))
    second.until(lambda: (folder / "received").read_bytes() == b"\x1b[?997;2n")
    second.paste("a\nb")
    second.mouse(4, 2, code=35)
    second.until(lambda: (folder / "received").read_bytes().endswith(b"\x1b[200~a\nb\x1b[201~\x1b[<35;5;3M"))


def test_programs_are_told_of_the_next_terminals_colours_and_keyboard(launch, record):
    first = launch().ready()
    first.run("true")
    detach(first)
    second = launch("attach", light=True, kitty_keys=False).ready()
    finish = record(second, "^]11;?^\\^[?u^[>1u^[5n")
    background = "/".join(f"{part:02x}" * 2 for part in second.colours[1])
    assert finish() == f"\x1b]11;rgb:{background}\x1b\\\x1b[0n".encode()
    assert b"\x1b[=" not in second.received


def test_the_windows_own_colours_fit_the_next_terminal(launch):
    first = launch(config='[terminal]\ntheme = "nord"\n').ready()
    first.run(r"printf '\e[38;2;1;2;3mits own\e[m\n'")
    assert b"48;2;" in first.received
    detach(first)
    second = launch("attach", env={"COLORTERM": ""}).ready()
    assert b"48;5;" in second.received
    assert b"48;2;" not in second.received
    assert b"0;38;2;1;2;3mits own" in second.received


def test_a_new_pane_gets_the_new_clients_variables(launch):
    first = launch(env={"SSH_AUTH_SOCK": "/old", "DISPLAY": ":1", "MINE": "first"}).ready()
    first.run("true")
    detach(first)
    second = launch("attach", env={"SSH_AUTH_SOCK": "/new", "MINE": "second"}).ready()
    second.send(LEADER, "c", "echo is $SSH_AUTH_SOCK ${DISPLAY-none} $MINE\r")
    second.until("is /new none first")


def test_a_second_attach_takes_over_and_tells_the_first_why(launch):
    first = launch(columns=140).ready()
    first.send("echo half")
    second = launch("attach", "WORK", env={"SSH_CONNECTION": "192.0.2.7 1 192.0.2.8 22"})
    assert first.wait() == 0
    assert "work is now attached to an ssh connection from 192.0.2.7" in first.text
    second.until("echo half")
    second.send("way\r")
    second.until("\nhalfway")


def test_attach_takes_a_name_or_the_newest_detached_and_starts_what_is_not_there(launch):
    for name in ("one", "two words"):
        outer = launch("attach", name).ready()
        outer.run(f"echo in {name}")
        detach(outer)
    assert "wterm attach 'two words'" in outer.text
    launch().ready()
    launch("attach").until("in two words")
    launch("attach", "one").until("in one")
    assert list(listed()) == ["work", "two words", "one"]


def test_sessions_that_start_together_get_different_names(launch):
    for outer in [launch() for _ in range(3)]:
        outer.ready()
    assert sorted(listed()) == ["work", "work-2", "work-3"]


@pytest.mark.parametrize("name", ["", "all", "a\x1b[2Jb", "x" * 41])
def test_a_bad_name_is_refused(launch, name):
    outer = launch("attach", name, columns=160)
    assert outer.wait() == 1
    assert "session" in outer.text
    assert not all_sessions()


def test_the_status_line_offers_a_detached_session_and_the_picker_goes_there(launch):
    first = launch().ready()
    first.run("echo from $((6 * 7))")
    first.send(LEADER, "$", "\x15build\r")
    first.until("now build")
    detach(first)
    second = launch(columns=120).ready()
    second.until("A attach build")
    second.send(LEADER, "$", "\x15Build\r")
    second.until("There is another session named Build")
    second.send(LEADER, "A")
    second.until("idle, left just now")
    second.send("\r")
    second.until("from 42")
    wait_for(lambda: list(listed()) == ["build"])
    second.send(LEADER, "A", "new\r")
    second.until(lambda: "from 42" not in second.text and "A attach build" in second.text)
    assert {name: one["attached"] for name, one in listed().items()} == {"work": True, "build": False}


def test_attaching_to_a_session_that_has_ended_brings_its_tabs_back(launch):
    first = launch("attach", "site").ready()
    first.send(LEADER, "|", "cd /usr; echo in $PWD\r")
    first.until("in /usr")
    assert run_wterm("sessions", "--end", "site", cwd="/").returncode == 0
    assert (listed(), first.wait()) == ({}, 143)
    second = launch("attach", "site")
    second.until("in /usr")
    second.send("echo now $PWD\r")
    second.until("now /usr")
    assert listed()["site"]["panes"] == 2


def test_a_session_cannot_be_attached_from_inside_itself(launch):
    outer = launch(columns=160).ready()
    outer.run(f"{WTERM} attach")
    assert "already inside wterm" in outer.text
    outer.run(f"""{sys.executable} -c 'import pty; pty.spawn(["env", "WTERM_PID=", "{WTERM}", "attach"])'""")
    assert "cannot be attached from inside itself" in outer.text


def test_a_scratch_home_sees_none_of_the_users_sessions(outer, tmp_path):
    assert run_wterm("sessions", "--json", cwd="/", env=os.environ | {"HOME": str(tmp_path)}).stdout == "[]\n"
    assert "work  attached  1 pane" in run_wterm("sessions", cwd="/").stdout
    unknown = run_wterm("sessions", "--end", "play", cwd="/")
    assert (unknown.returncode, "There are: work" in unknown.stderr) == (1, True)


def test_long_paths_and_a_cleaned_runtime_folder_do_no_harm(launch, tmp_path, monkeypatch):
    (runtime := tmp_path / "run").mkdir()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("a long name " * 15) / "state"))
    first = launch(env={"XDG_RUNTIME_DIR": runtime}).ready()
    first.run("true")
    detach(first)
    shutil.rmtree(runtime)
    second = launch("attach").ready()
    second.run("(exit 9)")
    second.until("✗ exit 9")
    second.send("exit 3\r")
    assert second.wait() == 3


def test_a_state_folder_that_cannot_be_written_costs_no_session(launch, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    first = launch().ready()
    first.run("kept=yes")
    detach(first)
    second = launch("attach").ready()
    second.send("[ $kept ] && exit 5\r")
    assert second.wait() == 5


def test_what_a_dead_session_left_is_not_listed_and_is_removed(home, monkeypatch):
    monkeypatch.setattr("app.session.listing._STALE_SECONDS", -1)
    (folder := home / ".local/state/wterm/sessions").mkdir(parents=True)
    ours, elsewhere = Address.new(str(folder)), Address(str(folder), "another-host")
    for address in (ours, elsewhere):
        address.listen("holder").close()
        address.listen("window").close()
    assert all_sessions() == []
    assert sorted(path.name for path in folder.iterdir()) == ["another-host.holder", "another-host.window"]


def test_sockets_are_private_and_check_the_peer(outer, monkeypatch):
    folder = Path(only_session().address.folder)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
    with monkeypatch.context() as another_user:
        another_user.setattr(os, "getuid", lambda: os.geteuid() + 1)
        ours, theirs = socket.socketpair()
        with theirs, pytest.raises(PermissionError):
            Channel(ours)


@pytest.mark.parametrize("role", ["holder", "window"])
def test_nonsense_on_a_socket_harms_nothing(outer, role):
    address, shells = only_session().address, shells_of()
    for nonsense in (b"\xff\n", b"[1]\n", b"{}\n", b'{"do": "attach"}\n', b'{"fds": 3}\n', b"[" * 100_000 + b"\n"):
        channel = address.connect(role)
        channel.socket.sendall(nonsense)
        channel.socket.shutdown(socket.SHUT_WR)
        while channel.socket.recv(4096):
            pass
        channel.close()
    outer.run("echo $((6 * 7))")
    assert shells_of() == shells


def test_the_client_loads_the_standard_library_alone():
    program = "import sys; before = set(sys.modules); import app.cli.main, app.cli.outer_terminal"
    loaded = subprocess.check_output([sys.executable, "-c", f"{program}; print(*set(sys.modules) - before)"], text=True)
    packages = {name.partition(".")[0] for name in loaded.split()}
    assert packages - sys.stdlib_module_names == {"app", "common"}
    assert not packages & {"argparse", "asyncio", "pathlib", "subprocess"}
