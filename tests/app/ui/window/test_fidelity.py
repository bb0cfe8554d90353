"""Programs in a pane get what a native terminal would give them, and the outer terminal shows what they draw."""

import base64
import random
import sys

from app.terminal.ghostty.frames import Frames
from app.terminal.rows import Pen
from tests.support.basics import needs
from tests.support.outer import AGENT, DOWN, ESCAPE, LEADER, LEFT, PROMPT, UP


def test_every_key_but_our_two_arrives_byte_for_byte(outer, record):
    controls = bytes(code for code in range(128) if code not in b"\x07\x1d\x1b")
    sequences = "\x1bb\x1bf\x1b\x7f\x1b:\x1bOP\x1b[15~\x1b[1;5D\x1b[Z\x1b\x1b[A\x1b[13;2u한글 日本語 😀\x1bé".encode()
    finish = record(outer)
    outer.send(controls, sequences, b"\xff\xfe")
    assert finish() == controls + sequences + b"\xff\xfe"


def test_a_lone_escape_needs_no_key_after_it(outer, record, folder):
    record(outer)
    outer.send(ESCAPE)
    outer.until(lambda: (folder / "received").read_bytes() == b"\x1b")


def test_the_leader_twice_reaches_the_program_and_so_does_the_agent_key_on_the_alternate_screen(outer, record):
    finish = record(outer, "^[?1049h")
    outer.send("a", LEADER, LEADER, AGENT, "b")
    assert finish() == b"a\x1d\x07b"


def test_cursor_keys_follow_their_mode_and_the_outer_terminal_is_put_in_the_programs_other_modes(outer, record):
    finish = record(outer, "^[?1h^=^[>4;2m^[?1003h")
    outer.until(lambda: outer.screen.mode(66) and outer.screen.mode(1003) and b"\x1b[>4;2m" in outer.received)
    outer.send(UP, "\x1b[1;2A", "\x1bOq", "\x1b[27;5;93~", "\x1b[27;5;93~")
    assert finish() == b"\x1bOA\x1b[1;2A\x1bOq\x1b[27;5;93~"
    outer.until(lambda: not outer.screen.mode(66) and not outer.screen.mode(1003))


def test_kitty_keys_are_on_only_while_a_program_asks_and_the_leader_still_works(outer, record):
    assert outer.screen.kitty_flags == 0
    finish = record(outer, "^[>11u^[?u")
    outer.until(lambda: outer.screen.kitty_flags == 11)
    outer.send("\x1b[27u", "\x1b[93;69u", "\x1b[93;69:3u", "\x1b[57442;1:3u")
    outer.until("split right")
    outer.send("\x1b[109u")
    outer.until("The outer terminal has the mouse")
    assert finish() == b"\x1b[?11u\x1b[27u"
    outer.until(lambda: outer.screen.kitty_flags == 0)


def test_a_paste_is_bracketed_only_on_request_and_our_keys_in_it_do_nothing(outer, record):
    finish = record(outer, "^[?2004h")
    outer.paste("one\x1dc\rtwo")
    assert finish() == b"\x1b[200~one\x1dc\rtwo\x1b[201~"
    finish = record(outer, "^[?2004l")
    outer.paste("one\ntwo")
    assert finish() == b"one\rtwo"


def test_a_paste_of_megabytes_arrives_whole(outer, record):
    text = base64.b64encode(random.Random(1).randbytes(3_000_000))
    finish = record(outer)
    outer.paste(text)
    assert finish() == text


def test_mouse_and_focus_reports_are_in_the_panes_own_terms(outer, record, folder):
    outer.send(LEADER, "|")
    outer.until(lambda: outer.text.count(PROMPT) == 2)
    record(outer, "^[?1002h^[?1006h^[?1004h")
    outer.mouse(45, 3)
    outer.mouse(46, 4, code=32)
    outer.mouse(46, 4, released=True)
    outer.mouse(46, 4, code=65)
    outer.mouse(46, 4, code=18)
    outer.send("\x1b[O")
    outer.until(lambda: (folder / "received").read_bytes().endswith(b"\x1b[O"))
    outer.send("\x1b[I", LEADER, LEFT)
    wanted = b"\x1b[<0;5;3M\x1b[<32;6;4M\x1b[<0;6;4m\x1b[<65;6;4M\x1b[<18;6;4M\x1b[O\x1b[I\x1b[O"
    outer.until(lambda: (folder / "received").read_bytes() == wanted)


def test_colour_size_and_version_queries_are_answered(launch, record):
    outer = launch(light=True).ready()
    answers = record(outer, "^]11;?^\\^]4;1;?^\\^[18t^[c^[>q")()
    assert b"]11;rgb:fbfb/fbfb/fafa" in answers
    assert b"]4;1;rgb:c4c4/3030/3c3c" in answers
    assert b"\x1b[8;23;80t\x1b[?62" in answers
    assert b">|wterm " in answers


def test_colours_links_wide_text_and_the_cursor_shape_reach_the_outer_terminal_unchanged(outer, folder):
    (folder / "sample").write_text(
        "\x1b[H\x1b[2J\x1b[31ma\x1b[0;38;2;1;2;3;48;5;200mb\x1b[0;4:3mc\x1b[m"
        "\x1b]8;;https://example.com/\x1b\\d\x1b]8;;\x1b\\e한👨‍👩‍👧é|\x1b[44m\x1b[K\x1b[m\n\x1b[5 q"
    )
    frames = Frames(outer.screen)
    pens = [Pen("31"), Pen("38;2;1;2;3;48;5;200"), Pen("4:3"), Pen("", "https://example.com/"), Pen(), Pen("44")]
    wanted = tuple(zip((1, 2, 3, 4, 11, 80), pens, strict=True))
    outer.run("cat sample")
    outer.until(lambda: frames.update()[0].runs == wanted and frames.cursor.shape == 5)
    outer.send(LEADER)  # with the menu up, Textual draws the pane
    outer.until("split right")
    outer.send("\x0c")
    outer.until_gone("split right")
    outer.until(lambda: frames.update()[0].runs == wanted)
    assert outer.lines[0] == "abcde한👨‍👩‍👧é|"


def test_title_bell_directory_and_clipboard_reach_the_outer_terminal(outer):
    outer.run(r"cd /usr; printf '\e]2;my title\a\a\e]52;c;aGVsbG8=\a'")
    outer.until(lambda: outer.screen.title == "my title" and outer.bells and outer.clipboard == "hello")
    outer.until(lambda: outer.screen.reported_directory.endswith("/usr"))


def test_a_synchronized_update_shows_only_when_it_ends(outer):
    outer.send(r"printf '\e[?2026h%s' half; sleep 0.2; printf 'way\e[?2026l\n'", "\r")
    outer.until(lambda: outer.lines[1].startswith("half"))
    assert outer.lines[1] == "halfway"


def test_a_resize_reaches_the_program_and_lines_reflow(outer):
    outer.run("printf '%070d\\n' 1")
    outer.resize(50, 20)
    outer.until(lambda: "menu" in outer.lines[19] and "0" * 19 + "1" in outer.lines)
    outer.run("stty size; echo $TERM")
    assert "19 50\nxterm-256color" in outer.text


def test_ctrl_c_stops_a_flood(outer):
    outer.send("yes\r")
    outer.until("y\ny\ny")
    outer.send("\x03")
    outer.until(PROMPT)


@needs("vim")
def test_vim_edits_and_suspends(outer, folder):
    outer.send("vim -u NONE -N note\r")
    outer.until("[New]")
    outer.send("i한글 text", ESCAPE, ":w\r")
    outer.until("written")
    outer.send("\x1a")
    outer.until("Stopped")
    assert (folder / "note").read_text() == "한글 text\n"


@needs("less")
def test_the_wheel_scrolls_less(outer):
    outer.send("seq 100 | LESS= less\r")
    outer.until(lambda: outer.lines[0] == "1")
    outer.mouse(5, 5, code=65)
    outer.until(lambda: outer.lines[0] == "4")


@needs("fzf")
def test_fzf_picks(outer):
    outer.send("echo picked $(seq 5 | fzf --height 10 --reverse)\r")
    outer.until("5/5")
    outer.send(DOWN, DOWN, "\r")
    outer.until("picked 3")


@needs("htop")
def test_htop_draws_and_quits_on_a_function_key(outer):
    outer.send("htop\r")
    outer.until("F10Quit")
    outer.send("\x1b[21~")
    outer.until(f"{PROMPT} htop\n{PROMPT}")


@needs("tmux")
def test_wterm_runs_in_tmux_and_tmux_runs_in_it(launch, folder):
    tmux = f"tmux -u -f /dev/null -S {folder}"
    wterm = f"{sys.executable} -m wterm_launcher"
    outer = launch(argv=[*f"{tmux}/a".split(), "new", wterm, ";", "set", "-s", "exit-unattached", "on"]).ready()
    outer.send(f"{tmux}/b new 'echo inner $((6 * 7)); read x'\r")
    outer.until("inner 42")
    outer.send("\r")
    outer.until("[exited]")


def test_pythons_repl_answers_and_takes_ctrl_c(outer):
    outer.send(f"{sys.executable} -q\r")
    outer.until(">>>")
    outer.send("6 * 7\r")
    outer.until("42\n>>>")
    outer.send("\x03")
    outer.until("KeyboardInterrupt")
