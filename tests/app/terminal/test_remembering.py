"""The command history, and the windows of sessions that have ended."""

import os
import stat
import time

import pytest

from app.terminal import history, window_file
from app.terminal.history import Entry
from app.terminal.saved_layout import SavedPane, SavedTab
from app.terminal.window_file import SavedWindow, ended_windows

WINDOW = SavedWindow(1, [SavedTab(SavedPane("/"))])


@pytest.fixture
def state(home):
    return home / ".local/state/wterm"


def test_the_history_is_private_and_shows_each_command_once(state):
    for started, command in enumerate(["a", "b", "a"]):
        history.record(Entry(command, "/", 0, started))
    assert [entry.command for entry in history.newest_first(history.recorded())] == ["a", "b"]
    assert stat.S_IMODE((state / "commands-v1.jsonl").stat().st_mode) == 0o600


def test_a_damaged_line_of_the_history_costs_only_itself(state):
    history.record(Entry("a", "/", 0, 1))
    with (state / "commands-v1.jsonl").open("ab") as file:
        file.write(b'\n{"command": "\xff cut')
    history.record(Entry("b", "/", 0, 2))
    assert [entry.command for entry in history.recorded()] == ["a", "b"]


def test_the_history_drops_its_oldest_half_when_full(monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 1000)
    for number in range(100):
        history.record(Entry(f"command {number}", "/", 0, number))
    kept = history.recorded()
    assert len(kept) < 20
    assert kept[-1].command == "command 99"


def test_only_the_window_of_a_session_that_has_ended_is_listed():
    window_file.save("one", WINDOW)
    assert ended_windows({"one"}) == []
    [ended] = ended_windows({"other"})
    assert (ended.window, ended.passed_over) == (WINDOW, False)


def test_a_window_that_was_passed_over_is_still_listed():
    window_file.save("one", WINDOW)
    ended_windows(())[0].pass_over()
    assert [(one.window, one.passed_over) for one in ended_windows(())] == [(WINDOW, True)]


def test_only_the_newest_windows_are_kept(state):
    for number in range(window_file.WINDOWS_KEPT + 2):
        window_file.save(str(number), WINDOW)
        os.utime(window_file.path_for(str(number)), (0, time.time() - number))
    assert [one.path.stem for one in ended_windows(())] == list(map(str, range(window_file.WINDOWS_KEPT)))
    assert len(list((state / "windows").iterdir())) == window_file.WINDOWS_KEPT


@pytest.mark.parametrize("content", ['{"version": 2, "tabs": []}', "{", "[" * 100_000], ids=["newer", "cut", "deep"])
def test_a_window_that_cannot_be_read_is_neither_offered_nor_harmed(state, content):
    (state / "windows").mkdir(parents=True)
    (state / "windows/x.json").write_text(content)
    assert ended_windows(()) == []
    assert (state / "windows/x.json").read_text() == content


def test_an_old_window_is_forgotten(state):
    window_file.save("one", WINDOW)
    os.utime(next((state / "windows").glob("*.json")), (0, 0))
    assert ended_windows(()) == []
    assert not list((state / "windows").iterdir())
