"""Tabs survive the screen."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.terminal.ghostty.screen import Screen
from app.terminal.transcript import TranscribedProgram


def read_back(output, piece=4096):
    screen, data = Screen(20, 5), output.replace("\n", "\r\n").encode()
    for at in range(0, len(data), piece):
        screen.feed(data[at : at + piece])
    return screen.tabs.restore(screen.text())


@given(st.lists(st.text("ab 語\t", max_size=40).filter(str.strip), max_size=12), st.integers(1, 50))
def test_printed_lines_come_back_as_they_were(lines, piece):
    text = "\n".join(line.rstrip(" ") for line in lines)
    assert read_back("\n".join(lines), piece) == text
    assert read_back("\n".join([*lines, "10%\r20%"]), piece) == f"{text}\n20%".lstrip("\n")


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ("\tgo\n        go\n\tgo\n", "\tgo\n        go\n\tgo"),
        ("\x1b[32m+\x1b[m\t\x1b]8;;file:///a\x1b\\go\x1b]8;;\x1b\\\n", "+\tgo"),
        ("1\tof 2\r2\tof 2\n", "2\tof 2"),
        ("\ufeffa\tb\n", "a\tb"),
        ("a\tb\r\n\tc\r\n", "a\tb\n\tc"),
        ("a\x1b[2Cb\n\tc\n", "a  b\n\tc"),
        ("abcdefghij\r\tX\n", "abcdefghXj"),
        ("a\tb\n\x1b[A\x1b[2Kc\n", "c"),
    ],
)
def test_only_what_the_screen_shows_comes_back(output, text):
    assert read_back(output) == text


async def test_a_long_output_keeps_them_in_its_saved_head(tmp_path):
    text = "\n".join(f"{n}\t{'x' * (n % 300)}\tend" for n in range(7000))
    (tmp_path / "f").write_text(text)
    program = TranscribedProgram.start(["cat", "f"], str(tmp_path), os.environ)
    await program.wait()
    program.close()
    assert program.transcript().split("\n") == text.split("\n")


def test_a_tab_after_much_output_without_one_comes_back():
    screen = Screen(80, 24)
    for piece in (*[b"no tab here\r\n" * 300] * 40, b"a b\r\n" + b"x" * 70, b"\ty\r\na\tb"):
        screen.feed(piece)
    assert screen.tabs.restore(screen.text()).endswith(f"no tab here\na b\n{'x' * 70}\ty\na\tb")
