"""Sessions do not pile up, and none that has work is ended."""

import signal

import psutil
import pytest

from app.session.lifetime import MAX_IDLE_SESSIONS
from app.session.listing import all_sessions
from app.terminal.window_file import ended_windows
from tests.support.basics import run_wterm, wait_for
from tests.support.outer import LEADER, PROMPT, with_changed_window
from tests.support.processes import alive, children_with
from tests.support.sessions import detach, kill_window, listed, only_session, shells_of, window_of

BRIEF = "[terminal]\nidle_hours = 0.0002\n"


def test_a_session_in_which_nothing_was_run_ends_on_hang_up(outer, home):
    outer.send("\r", LEADER, "|", "half typed")
    outer.until(lambda: f"{PROMPT} half typed" in outer.text and outer.text.count(PROMPT) == 3)
    family = psutil.Process(outer.pid).children(recursive=True)
    outer.hang_up()
    wait_for(lambda: not any(map(alive, family)))
    assert not list((home / ".local/state/wterm/sessions").iterdir())


def test_but_not_when_the_user_detaches_it(outer):
    detach(outer)
    assert not listed()["work"]["attached"]


def test_a_shell_without_hooks_counts_as_used_once_a_line_is_entered(launch):
    outer = launch(config="[terminal]\nhooks = false\n").ready()
    outer.run("kept=yes")
    outer.hang_up()
    wait_for(lambda: not listed()["work"]["attached"])


@pytest.mark.parametrize("crashed", [False, True])
def test_an_idle_session_ends_after_the_set_time_and_can_be_restored(launch, crashed):
    outer = launch(config=BRIEF).ready()
    outer.run("sleep 600 &")
    [job] = shells_of()[0].children()
    detach(outer)
    if crashed:
        kill_window()
    job.kill()
    wait_for(lambda: not all_sessions())
    assert ended_windows(())[0].window.name == "work"


@pytest.mark.parametrize("job", ["sleep 600", "sleep 600 &", "exec sleep 600"])
def test_a_session_with_a_job_lasts_until_that_has_ended(launch, job):
    busy = launch("attach", "busy", config=BRIEF).ready()
    busy.send(job, "\r")
    [sleeper] = wait_for(lambda: children_with(only_session().holder_pid, "600", recursive=True))
    wait_for(lambda: sleeper.name() == "sleep")
    detach(busy)
    detach(launch("attach", "idle").ready())  # a clock: it was left later, and ends first
    wait_for(lambda: "idle" not in listed())
    assert listed()["busy"]["running"] == ["sleep 600"]
    sleeper.terminate()
    wait_for(lambda: not all_sessions())


def test_the_oldest_of_too_many_idle_sessions_ends(launch):
    busy = launch("attach", "busy").ready()
    busy.run("sleep 600 &")
    detach(busy)
    names = [f"idle{number}" for number in range(MAX_IDLE_SESSIONS + 1)]
    for name in names:
        detach(launch("attach", name).ready())
    wait_for(lambda: sorted(listed()) == ["busy", *names[1:]])


def test_a_detached_session_lets_its_indexer_go(launch, project):
    first = launch(cwd=project).ready()
    first.until("index ✓")
    [indexer] = children_with(first.window.pid, "index.indexer")
    detach(first)
    wait_for(lambda: not alive(indexer))
    launch("attach").until("index ✓")


def test_without_persistence_there_is_no_detaching(launch):
    outer = launch(config="[terminal]\npersist = false\n", columns=120).ready()
    outer.send(LEADER, "D")
    outer.until("terminal.persist is false")


def test_quit_says_what_is_running_and_can_be_called_off(outer):
    outer.run("sleep 600 &")
    outer.send(LEADER, "q")
    outer.until(lambda: all(text in outer.text for text in ("Still running", "d detach", "y end the session")))
    outer.send("n", "echo $((6 * 7))\r")
    outer.until("42")
    family = psutil.Process(outer.pid).children(recursive=True)
    outer.send(LEADER, "qy")
    assert (outer.wait(), listed()) == (0, {})
    wait_for(lambda: not any(map(alive, family)))


def test_idleness_counts_from_a_crash_and_not_from_the_attach_before_it(launch):
    attached_long_ago = "import app.session.session as it, types; it.time = types.SimpleNamespace(time=lambda: 1.0)"
    outer = launch(argv=with_changed_window(attached_long_ago)).ready()
    outer.run("true")
    outer.until(lambda: not only_session().summary.running)
    window_of().suspend()
    outer.process.kill(signal.SIGKILL)
    outer.wait()
    kill_window()
    assert run_wterm("pane", "run", "1", "echo alive", cwd="/").stdout == "alive\n"
