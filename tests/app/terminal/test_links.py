"""Finding URLs and places in output."""

import pytest

from app.terminal.ghostty.frames import Frames
from app.terminal.ghostty.screen import Screen
from app.terminal.links import links_in_view
from tests.support.basics import write_files


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("src/a.py:12:5: error", [("src/a.py", 12)]),
        ('  File "src/my file.py", line 7, in f', [("src/my file.py", 7)]),
        ("src/a.py(3,1): error TS1", [("src/a.py", 3)]),
        ("at f (src/a.py:9:1)", [("src/a.py", 9)]),
        ("+++ b/src/a.py", [("src/a.py", None)]),
        ("see 한글.txt.", [("한글.txt", None)]),
        ("missing.py:3 at 12:30", []),
        ("(https://example.com/a_(b)?c=1).", [("https://example.com/a_(b)?c=1", None)]),
        ("https://example.com/" + "long" * 20, [("https://example.com/" + "long" * 20, None)]),
        ("\x1b]8;;https://example.com/x\x1b\\label\x1b]8;;\x1b\\", [("https://example.com/x", None)]),
        ("\x1b]8;;ssh://example.com\x1b\\label\x1b]8;;\x1b\\", []),
        ("a/" * 150, []),
    ],
)
def test_links_are_found_across_wrapped_rows(tmp_path, text, found):
    write_files(tmp_path, dict.fromkeys(["src/a.py", "src/my file.py", "한글.txt"], ""))
    screen = Screen(30, 12)
    screen.feed(text.encode())
    links = links_in_view(screen, Frames(screen).update(), [str(tmp_path)])
    assert [(str(link.target).removeprefix(f"{tmp_path}/"), link.line) for link in links] == found
