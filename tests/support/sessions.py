"""Sessions as the `wterm` command shows them, and their processes."""

import json

import psutil

from app.session.listing import all_sessions
from tests.support.basics import run_wterm, wait_for
from tests.support.outer import LEADER


def listed():
    """By name, as `wterm sessions --json` has them."""
    return {one["name"]: one for one in json.loads(run_wterm("sessions", "--json", cwd="/").stdout)}


def only_session():
    return wait_for(lambda: len(sessions := all_sessions()) == 1 and sessions[0])


def window_of(session=None):
    return psutil.Process((session or only_session()).window_pid)


def shells_of(session=None):
    return psutil.Process((session or only_session()).holder_pid).children()


def detach(outer):
    outer.send(LEADER, "D")
    assert outer.wait() == 0


def kill_window():
    """Returns once the holder has noticed."""
    (window := window_of()).kill()
    wait_for(lambda: only_session().window_pid != window.pid)
