"""A damaged file of conversations is set aside, and what can be read is saved."""

import random
import shutil
import subprocess
import sys
from contextlib import closing

import apsw
import pytest

from agent.core.conversations import database, store
from agent.core.conversations.conversation import Conversation
from agent.core.conversations.database import damaged_copies, take_damage_report
from agent.core.conversations.salvage import GAP
from agent.model.entries import AssistantEntry, SummaryEntry, UserEntry
from agent.model.messages import live_entries
from common.errors import WtermError
from common.folders import data_dir
from tests.support.chats import chat

PAGE = 4096


@pytest.fixture
def file(home):
    return data_dir() / "conversations.db"


def fill(root, conversations=6, turns=4):
    said = {}
    for number in range(conversations):
        one = Conversation(root)
        for turn in range(turns):
            with one.taking_turn(prompt := f"question {number}.{turn}"):
                one.add(UserEntry(prompt, prompt))
                one.add(AssistantEntry("m", f"answer {number}.{turn} " * (40 if turn else 400)))
        said[one.id] = one.entries
    return said


def everything():
    for one in store.search(None):  # which may be what meets the damage
        store.entries(one.id)
    return {one.id: [entry for _, entry in store.entries(one.id)] for one in store.search(None)}


def spoil_page_of(file, text):
    data = bytearray(file.read_bytes())
    start = data.index(text.encode()) // PAGE * PAGE
    data[start : start + PAGE] = b"\xff" * PAGE
    file.write_bytes(data)


def test_without_its_header_nothing_is_lost_and_nothing_deleted_returns(project, file):
    said = fill(project)
    store.delete(gone := next(iter(said)))
    del said[gone]
    file.write_bytes(damaged := file.read_bytes()[:16].ljust(PAGE, b"?") + file.read_bytes()[PAGE:])
    assert everything() == said
    [copy] = damaged_copies()
    assert copy.read_bytes() == damaged
    assert {path.stat().st_mode & 0o077 for path in (file, copy, copy.parent)} == {0}
    assert "5 conversations" in take_damage_report()
    assert not take_damage_report()


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_damage_what_is_left_is_in_order_and_can_go_on(project, file, seed):
    said, rng = fill(project), random.Random(seed)
    data = bytearray(file.read_bytes())
    if seed % 2:
        del data[rng.randrange(len(data) // 2, len(data)) :]
    else:
        start = rng.randrange(len(data) // PAGE) * PAGE
        data[start : start + PAGE] = rng.randbytes(PAGE)
    file.write_bytes(data)
    left = everything()
    assert sum(map(len, left.values())) > 15
    for conversation, entries in left.items():
        originals = iter(said[conversation])
        assert all(entry in originals for entry in entries if entry != UserEntry("", GAP))
        Conversation.open(conversation).add(UserEntry("more", "more"))
        assert store.entries(conversation)[-1][1] == UserEntry("more", "more")


def test_a_bad_page_that_is_met_late_leaves_a_gap_and_the_summary_in_its_place(project, file):
    [conversation] = fill(project, 1, 20)
    opened = Conversation.open(conversation)
    opened.add(SummaryEntry("notes", 38))
    spoil_page_of(file, "question 0.9")
    assert store.search(project)
    assert not damaged_copies()
    entries = Conversation.open(conversation).entries
    assert UserEntry("", GAP) in entries
    assert live_entries(entries)[1:] == opened.entries[38:40]
    opened.add(UserEntry("late", "late"))  # by a window that still has it whole
    Conversation.open(conversation).add(UserEntry("later", "later"))
    assert [entry.typed for entry in Conversation.open(conversation).entries[-2:]] == ["late", "later"]


def test_a_log_is_set_aside_with_the_file_and_its_rows_are_saved(project, file, tmp_path):
    [conversation] = fill(project, 1, 20)
    with closing(apsw.Connection(str(file))) as other:
        other.execute("PRAGMA journal_mode = WAL; UPDATE conversations SET title = 'only in the log'").fetchall()
        left = [shutil.copy(path, tmp_path) for path in (file, f"{file}-wal")]
    for path in left:
        shutil.copy(path, file.parent)
    spoil_page_of(file, "question 0.9")
    before = {path.name: path.read_bytes() for path in file.parent.glob("conversations.db*")}
    assert store.find(conversation).title == "only in the log"
    assert {name: damaged_copies()[0].with_name(name).read_bytes() for name in before} == before
    assert list(file.parent.glob("conversations.db*")) == [file]


def test_processes_that_meet_it_at_once_set_it_aside_once(project, file):
    fill(project, 2)
    file.write_bytes(b"?" * PAGE + file.read_bytes()[PAGE:])
    program = """
from agent.core.conversations.conversation import Conversation, Path, UserEntry
print(flush=True), input(), Conversation(Path.cwd()).add(UserEntry("hi", "hi"))"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    racers = [subprocess.Popen([sys.executable, "-I", "-c", program], cwd=project, **pipes) for _ in range(4)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
        racer.stdin.flush()
    assert [racer.communicate() and racer.returncode for racer in racers] == [0] * 4
    assert (len(damaged_copies()), len(store.search(project))) == (1, 6)


def test_a_lock_a_full_disk_and_a_newer_format_are_not_damage(project, file, monkeypatch):
    fill(project, 1)
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.05)
    with closing(apsw.Connection(str(file))) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(WtermError, match="locked"):
            store.search(project)
        other.execute("ROLLBACK")
        grow = "PRAGMA max_page_count = 1", "UPDATE entries SET words = zeroblob(100000)"
        with pytest.raises(WtermError, match="full"):
            database.transact(lambda connection: list(map(connection.execute, grow)))
        other.execute("PRAGMA user_version = 2")
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(WtermError, match="newer wterm"):
        store.search(project)
    assert not damaged_copies()


async def test_the_turn_goes_on_and_the_user_is_told(project, file):
    fill(project, 1)
    file.write_text("not a database at all")
    async with chat(project, "Still here.") as it:
        assert await it.say("hello") == "done"
    assert str(damaged_copies()[0].parent) in it.notices


def test_a_conversation_at_work_is_not_deleted(project):
    [conversation] = fill(project, 1)
    with Conversation.open(conversation).taking_turn("more"), pytest.raises(WtermError, match="at work"):
        store.delete(conversation)
    assert store.search(project)
