"""What is painted on the outer terminal is what the program drew."""

from hypothesis import given
from hypothesis import strategies as st

from app.terminal.ghostty.frames import Frames
from app.terminal.ghostty.screen import Screen
from app.ui.tty.painter import changed_rows, draw_rows

PIECES = [
    *(
        "word ",
        "한",
        "😀",
        "e\u0301",
        "👨‍👩‍👧",
        "\r\n",
        "\t",
        "\x1b[H",
        "\x1b[2;9H",
        "\x1b[K",
        "\x1b[2J",
        "\x1b[L",
        "\x1b[2P",
    ),
    *("\x1b[m", "\x1b[1;31m", "\x1b[44m", "\x1b[48;2;1;2;3m", "\x1b[38;5;200;4:3;58:5:9m", "\x1b[7;93m"),
    *("\x1b]8;;https://example.com\x1b\\", "\x1b]8;;\x1b\\", "\x1b[?1049h", "\x1b[?1049l"),
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=15).map("".join), max_size=6))
def test_painting_only_the_changed_rows_keeps_the_outer_terminal_equal_to_the_pane(outputs):
    pane, outer, rows = Screen(12, 4), Screen(12, 4), []
    drawn, shown = Frames(pane), Frames(outer)
    outer.feed(b"\x1b[?7l")
    for output in outputs:
        pane.feed(output.encode())
        before, rows = rows, drawn.update()
        outer.feed(draw_rows(rows, changed_rows(before, rows), 0, 0, 12).encode())
        assert shown.update() == rows


def test_a_pane_leaves_its_neighbours_alone():
    pane, outer = Screen(6, 1), Screen(12, 2)
    pane.feed("a한".encode())
    outer.feed(b"x" * 24)
    outer.feed(draw_rows(Frames(pane).update(), [0], 3, 1, 12).encode())
    assert outer.screen_text() == "xxxxxxxxxxxx\nxxxa한   xxx"
