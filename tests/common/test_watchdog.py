import subprocess
import sys

from common.watchdog import Watchdog
from tests.support.basics import wait_for


def test_the_script_runs_after_a_kill_and_its_arguments_stay_text(tmp_path):
    mark = tmp_path / "a $(name) with 'quotes'"
    program = "import sys; from common.watchdog import Watchdog\n"
    program += "watchdog = Watchdog('touch \"$1\"', sys.argv[1]); print(flush=True); input()"
    argv = [sys.executable, "-I", "-c", program, mark]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert not mark.exists()
        parent.kill()
    assert wait_for(mark.exists)


def test_it_runs_once_when_asked_and_never_once_cancelled(tmp_path):
    log = tmp_path / "log"
    asked, cancelled = (Watchdog('echo "$1" >> "$2"', word, log) for word in ("asked", "cancelled"))
    cancelled.cancel()
    for watchdog in (asked, asked, cancelled):
        watchdog.run_now()
    assert log.read_text() == "asked\n"
