from types import SimpleNamespace

import pytest

from common import restarts
from common.errors import WtermError
from common.restarts import NEVER, RestartPolicy


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(restarts, "time", clock)
    return clock


def delays_after(clock, policy, lifetimes):
    delays = []
    for seconds in lifetimes:
        clock.now += policy.seconds_left()
        policy.check()
        policy.started()
        clock.now += seconds
        delays.append(policy.failed("it crashed"))
    return delays


def test_the_delay_grows_to_its_limit_and_a_long_run_resets_it(clock):
    assert delays_after(clock, RestartPolicy(), [1] * 7 + [301]) == [0, 3, 15, 63, 255, 300, 300, 0]


def test_only_recent_failures_count_towards_giving_up(clock):
    policy = RestartPolicy((0, 0, 0, NEVER), forget_after=60)
    assert delays_after(clock, policy, [25] * 5 + [1]) == [0, 0, 0, 0, 0, NEVER]
    with pytest.raises(WtermError, match=r"^it crashed$"):
        policy.check()


def test_a_start_that_is_too_soon_is_told_the_cause_and_the_wait(clock):
    delays_after(clock, policy := RestartPolicy(), [1, 1])
    clock.now += 1.5
    with pytest.raises(WtermError, match=r"it crashed \(it can be started again in 2 s\)"):
        policy.check()
