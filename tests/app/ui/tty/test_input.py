"""Cutting the outer terminal's input into keys, pastes and reports."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.terminal.ghostty.encoder import Mouse
from app.terminal.settings import KeySettings
from app.ui.tty.colours import OuterColours
from app.ui.tty.input import Focus, Paste, TerminalReply, Tokenizer
from app.ui.tty.own_keys import OwnKeys
from common.errors import WtermError

MIXED = b"a\x1b[<0;3;4M\x1b[200~x\x1d\x1b[Ay\x1b[201~\x1b[I\x1b]11;rgb:00/00/00\x1b\\\x1b[1;5D\x1b[M #$"


def tokens(*chunks):
    tokenizer = Tokenizer()
    return [token for chunk in chunks for token in tokenizer.feed(chunk)] + list(tokenizer.flush())


@pytest.mark.parametrize("cut", range(len(MIXED)))
def test_a_sequence_split_between_reads_is_put_together(cut):
    assert tokens(MIXED[:cut], MIXED[cut:]) == [
        b"a",
        Mouse(0, 2, 3),
        Paste(b"x\x1d\x1b[Ay"),
        Focus(True),
        TerminalReply(b"\x1b]11;rgb:00/00/00\x1b\\"),
        b"\x1b[1;5D",
        Mouse(0, 2, 3),
    ]


@given(st.lists(st.lists(st.sampled_from([*b"\x1b[]O1;~A\x07\r\xed\x95\xff"])).map(bytes)))
def test_no_byte_of_a_key_is_lost_or_moved(chunks):
    found = tokens(*chunks)
    if all(isinstance(token, bytes) for token in found):
        assert b"".join(found) == b"".join(chunks)


def test_escape_by_itself_is_not_waited_on():
    assert list(Tokenizer().feed(b"\x1b")) == [b"\x1b"]


@pytest.mark.parametrize("key", [b"\x1d", b"\x1b[93;5u", b"\x1b[93;133:1u", b"\x1b[1098::93;5u", b"\x1b[27;5;93~"])
def test_the_leader_is_known_in_every_encoding(key):
    assert OwnKeys(KeySettings()).role(key) == "leader"


@pytest.mark.parametrize("key", [b"]", b"\x1b\x1d", b"\x1b[93;7u", b"\x1b[93;5:3u", b"\x1b[" + b"9" * 5000 + b"u"])
def test_similar_keys_are_not_ours(key):
    assert OwnKeys(KeySettings()).role(key) is None


@pytest.mark.parametrize("leader", ["x", "enter", "ctrl+g", "hyper+x", ""])
def test_a_key_that_cannot_serve_is_refused(leader):
    with pytest.raises(WtermError, match="leader"):
        OwnKeys(KeySettings(leader=leader))


@pytest.mark.parametrize(
    ("leader", "key"), [("ctrl+space", b"\0"), ("ctrl+\\", b"\x1c"), ("alt+a", b"\x1ba"), ("f12", b"\x1b[24~")]
)
def test_other_usual_leaders_serve(leader, key):
    assert OwnKeys(KeySettings(leader=leader)).role(key) == "leader"


def test_the_outer_terminals_answer_overrules_the_guess(monkeypatch):
    monkeypatch.setenv("COLORFGBG", "0;15")
    colours = OuterColours("auto")
    assert not colours.dark
    colours.learn(b"\x1b]11;rgb:1a1a/1b/2\x07")
    assert (colours.dark, colours.background) == (True, (26, 27, 34))
