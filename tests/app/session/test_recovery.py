"""A window that dies or is replaced, and a holder that dies."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from app.session.listing import all_sessions
from tests.support.basics import WTERM, needs, run_wterm, wait_for
from tests.support.outer import ESCAPE, LEADER, PROMPT, with_changed_window
from tests.support.processes import alive
from tests.support.sessions import detach, kill_window, listed, only_session, shells_of, window_of

WAIT = "until [ -e go ]; do sleep 0.05; done"


def test_an_attached_client_comes_back_to_the_same_shells_and_layout(launch):
    outer = launch(columns=100).ready()
    outer.run("cd /usr; kept=left; echo output; false")
    outer.send(LEADER, "c", LEADER, ",logs\r", LEADER, "p", LEADER, "|", LEADER, ".named\r", "kept=right\r")
    outer.until(lambda: outer.text.count(PROMPT) == 4 and "named" in outer.text and "logs" in outer.lines[0])
    picture, shells = outer.lines[:-1], shells_of()
    kill_window()
    outer.screen.feed(b"\x1b[2J")
    outer.until(lambda: outer.lines[:-1] == picture and " /usr " in outer.lines[-1])
    assert shells_of() == shells
    outer.send("echo is $kept\r", LEADER, "o", LEADER, "y", "echo is $kept; kill -0 $WTERM_PID && echo good$?\r")
    outer.until(lambda: all(text in outer.text for text in ("is right", "is left", "good0")))
    outer.until(lambda: outer.clipboard == "output")


def test_keys_typed_while_the_window_is_away_are_kept_and_the_last_status_is_still_wterms(outer):
    outer.run("true")
    kill_window()
    outer.send(f"{WTERM}; exit 7\r")
    assert outer.wait() == 7
    assert outer.restored
    assert not all_sessions()


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=needs(name)) for name in ("zsh", "fish"))])
def test_with_no_window_neither_output_nor_the_hooks_block_a_shell(launch, folder, home, shell):
    (home / ".zshrc").write_text(f"PS1='{PROMPT} '\n")
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    (home / ".config/fish").mkdir(parents=True)
    (home / ".config/fish/config.fish").write_text(f"function fish_prompt; echo -n '{PROMPT} '; end\n")
    # Each prompt's report is then larger than a pipe.
    first = launch(env={"WTERM_TERMINAL_SHELL": shell, "LARGE": "x" * 70_000}).ready()
    first.send(f"sh -c '{WAIT}'\r")
    first.until(lambda: only_session().summary.running)
    first.send("seq 700000\r", "sh -c 'exit 4'\r", "touch done\r")
    detach(first)
    kill_window()
    (folder / "go").touch()
    wait_for((folder / "done").exists)
    assert (listed()["work"]["pid"], listed()["work"]["attached"]) == (None, False)
    second = launch("attach")
    second.until(lambda: "700000" in second.text and "✗ exit 4" in second.text and second.text.count(PROMPT) == 3)
    second.run("sh -c 'exit 5'")
    second.until("✗ exit 5")


@pytest.mark.parametrize("when", ["before", "after"])
def test_modes_outlast_more_output_than_is_kept(launch, folder, when):
    flood = r"printf '\e[?1049h\e[?1003h\e[>1u\e[?1h'; seq 900000; echo full; touch done; read"
    first = launch().ready()
    first.run("echo earlier")
    first.send(f"{WAIT}; {flood}; printf '\\e[?1049l'\r")
    first.until(lambda: only_session().summary.running)
    detach(first)
    if when == "before":
        kill_window()
    (folder / "go").touch()
    wait_for((folder / "done").exists)
    if when == "after":
        wait_for(lambda: "full" in run_wterm("pane", "read", "1", cwd="/").stdout)
        kill_window()
    second = launch("attach")
    second.until(lambda: "900000\nfull" in second.text and "ctrl+] ctrl+g" in second.text)
    second.until(lambda: second.screen.kitty_flags == 1 and second.screen.mode(1003) and second.screen.mode(1))
    second.send("\r")
    second.until(lambda: "\nearlier" in second.text and "900000\nfull" not in second.text)


@needs("vim")
def test_vim_goes_on_and_gets_no_second_answer_to_its_questions(outer, folder):
    outer.send("vim -u NONE -N -c 'set ruler' notes\r")
    outer.until('"notes"')
    outer.send("ione")
    outer.until("1,4")
    kill_window()
    outer.send(" two", ESCAPE)
    outer.until("1,7")
    outer.send(":wq\r")
    outer.until(PROMPT)
    assert (folder / "notes").read_text() == "one two\n"


def test_what_was_rung_or_copied_is_not_done_again(outer):
    outer.run(r"printf '\a\e]52;c;YQ==\a'")
    outer.until(lambda: outer.clipboard and outer.bells)
    outer.clipboard, outer.bells = None, 0
    kill_window()
    outer.run("echo $((6 * 7))")
    assert (outer.clipboard, outer.bells) == (None, 0)


def test_a_shell_that_exits_with_no_window_loses_its_pane_and_the_last_ends_the_session(outer, folder):
    outer.send(f"{WAIT}; exit\r", LEADER, "|", "until [ -e stop ]; do sleep 0.05; done; exit\r")
    outer.until(lambda: len(only_session().summary.running) == 2)
    session = only_session()
    detach(outer)
    kill_window()
    (folder / "go").touch()
    wait_for(lambda: len(shells_of()) == 1)
    assert [line.split()[0] for line in run_wterm("pane", "list", cwd="/").stdout.splitlines()] == ["2*"]
    holder = psutil.Process(session.holder_pid)
    kill_window()
    (folder / "stop").touch()
    wait_for(lambda: not alive(holder))
    assert not list(Path(session.address.folder).iterdir())


def test_a_session_with_no_window_can_be_ended(outer):
    outer.send("sleep 600\r")
    outer.until(lambda: only_session().summary.running)
    detach(outer)
    kill_window()
    family = psutil.Process(only_session().holder_pid).children(recursive=True)
    assert run_wterm("sessions", "--end", "all", "--json", cwd="/").stdout == "[]\n"
    wait_for(lambda: not any(map(alive, family)))


def test_the_window_outlives_its_holder_and_gives_the_shells_to_another(outer):
    outer.run("kept=yes")
    before = only_session()
    os.kill(before.holder_pid, signal.SIGKILL)
    wait_for(lambda: only_session().holder_pid != before.holder_pid)
    outer.run("echo first $kept")
    kill_window()
    outer.run("echo second $kept")
    assert "first yes" in outer.text
    assert "second yes" in outer.text
    outer.send("exit\r")
    assert outer.wait() == 0


def test_when_both_die_the_layout_and_text_are_offered(launch, home):
    first = launch().ready()
    first.run("echo kept $((6 * 7))")
    first.until(lambda: any(b"kept 42" in path.read_bytes() for path in home.glob(".local/state/wterm/windows/*.json")))
    session, window = only_session(), window_of()
    window.suspend()
    os.kill(session.holder_pid, signal.SIGKILL)
    window.kill()
    assert (first.wait(), first.restored) == (1, True)
    second = launch(columns=120).ready()
    second.until("R restore last window")
    second.send(LEADER, "R")
    second.until("kept 42")


def test_output_that_makes_the_window_fail_is_given_up_and_not_the_shell(launch):
    failing = """
from app.terminal.shell import ShellProgram
replay = ShellProgram._replay
def fail(self, with_output):
    replay(self, with_output)
    assert "poison" not in self.text()
ShellProgram._replay = fail
"""
    outer = launch(argv=with_changed_window(failing), errors=True).ready()
    outer.run("kept=yes; echo poison")
    kill_window()
    outer.send("echo kept $kept\r")
    outer.until("kept yes")


def test_a_window_that_cannot_start_is_reported(launch, home):
    failing = "import app.ui.launch; app.ui.launch.TerminalSession = None"
    outer = launch(argv=with_changed_window(failing), errors=True, columns=200)
    assert (outer.wait(), outer.restored) == (1, True)
    assert "The window keeps failing. See" in outer.text
    assert "TypeError" in (home / ".local/state/wterm/window.log").read_text()


@pytest.mark.parametrize(
    ("age", "answer", "outcome"),
    [("release", "", "new"), ("release", "n", "old"), ("protocol", "y", "new"), ("protocol", "n", "refused")],
)
def test_a_client_offers_to_restart_an_older_window_around_its_shells(launch, age, answer, outcome):
    older = {"release": "release = lambda: (app.__version__, 1)", "protocol": "WINDOW_VERSION = 0"}[age]
    first = launch(argv=with_changed_window(f"import app.session.session; app.session.session.{older}")).ready()
    first.run("kept=yes")
    old = window_of()
    second = launch("attach", columns=160)
    second.until("Restart it now? [Y/n]")
    second.send(answer, "\r")
    if outcome == "refused":
        assert (second.wait(), alive(old), listed()["work"]["attached"]) == (1, True, True)
        return
    assert first.wait() == 0
    second.ready().run("echo kept $kept")
    assert "kept yes" in second.text
    assert (window_of() == old) == (outcome == "old")


def test_a_newer_window_is_left_alone(launch):
    launch(argv=with_changed_window("import app.session.session; app.session.session.WINDOW_VERSION = 99")).ready()
    older = launch("attach", columns=160)
    assert older.wait() == 1
    assert "belongs to a newer wterm" in older.text


def test_a_window_that_hangs_is_named_and_the_terminal_is_given_back(launch):
    detach(launch().ready())
    (window := window_of()).suspend()
    impatient = "import sys, wterm_launcher, app.session.client as it; it._ANSWER_SECONDS = 0.2"
    outer = launch(argv=[sys.executable, "-c", f"{impatient}; sys.exit(wterm_launcher.main())", "attach"], columns=160)
    assert (outer.wait(), outer.restored) == (1, True)
    assert f"`kill -9 {window.pid}` ends it, and keeps the shells" in outer.text
    window.kill()


def test_a_window_that_is_killed_before_its_session_has_a_name_leaves_no_shell_behind(launch, folder):
    dying_once = f"""
import os, pathlib, app.session.session as it
if not (note := pathlib.Path({str(folder / "holder")!r})).exists():
    it.TerminalSession.open = lambda self, _: (note.write_text(str(self._holder.pid)), os.kill(os.getpid(), 9))
"""
    launch(argv=with_changed_window(dying_once)).ready()
    first = int((folder / "holder").read_text())
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: not alive(psutil.Process(first)))
    assert list(listed()) == ["work"]
