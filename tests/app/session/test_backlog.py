"""The log that a window replays, and what the holder adds to it."""

import os

from hypothesis import given
from hypothesis import strategies as st

from app.session.backlog import Backlog
from app.terminal import output_log
from app.terminal.ghostty.screen import Screen
from app.terminal.output_log import Kind

MODES = (1, 25, 66, 1002, 1004, 1006, 1049, 2004)
SETTINGS = st.sampled_from([f"\x1b[?{mode}{ending}".encode() for mode in MODES for ending in "hl"] + [b"\x1b[=5;1u"])
DRAWING = st.sampled_from([b"text", "漢字".encode(), b"\r\n", b"\x1b[3;7H", b"\x1b[1;31m", b"\x1b[m", b"\x1b[2J"])


def state(screen):
    return [screen.mode(mode) for mode in MODES], screen.alternate, screen.kitty_flags


@given(st.lists(st.binary(max_size=30), max_size=6), st.data())
def test_a_log_that_was_cut_anywhere_keeps_its_whole_records_and_can_go_on(pieces, data):
    log = output_log.new_file()
    try:
        ends = [output_log.append(log, Kind.OUTPUT, piece) and os.lseek(log, 0, os.SEEK_CUR) for piece in pieces]
        os.ftruncate(log, cut := data.draw(st.integers(0, max(ends, default=0))))
        (backlog := Backlog()).add(Kind.OUTPUT, b"later")
        backlog.write_to(log)
        whole = [piece for piece, end in zip(pieces, ends, strict=True) if end <= cut]
        assert [record.data for record in output_log.records(log)] == [*whole, b"later"]
    finally:
        os.close(log)


@given(st.lists(SETTINGS.filter(lambda setting: not setting.endswith(b"u")), max_size=30))
def test_the_backlog_is_bounded_and_keeps_the_modes_that_dropped_output_set(settings):
    backlog, log, real, replayed = Backlog(), output_log.new_file(), Screen(20, 5), Screen(20, 5)
    try:
        for piece in (*settings, *[b"\0" * (1 << 16)] * 17):
            backlog.add(Kind.OUTPUT, piece)
        backlog.write_to(log)
        real.feed(b"".join(settings))
        replayed.feed(b"".join(record.data.strip(b"\0") for record in output_log.records(log)))
        assert state(replayed) == state(real)
        assert os.fstat(log).st_size < output_log.FILE_BYTES + 10_000
    finally:
        os.close(log)


@given(st.lists(SETTINGS | DRAWING, max_size=40))
def test_a_keyframe_gives_a_new_screen_the_same_modes_rows_and_cursor(output):
    real, copy = Screen(20, 5), Screen(20, 5)
    real.feed(b"".join(output))
    copy.feed(real.as_sequences())
    assert state(copy) == state(real)
    assert copy.screen_text().rstrip() == real.screen_text().rstrip()
    assert (copy.cursor.row - copy.history_rows, copy.cursor.column) == (
        real.cursor.row - real.history_rows,
        real.cursor.column,
    )
