import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from agent.changes.text.replace import replace_text
from agent.protocol.changes import EditError


def edited(content, old, new, everywhere=False):
    raw = content.encode(errors="surrogateescape")
    return replace_text("f.txt", raw, old, new, everywhere).content.decode(errors="surrogateescape")


def refusal(content, old, new="other", everywhere=False):
    with pytest.raises(EditError) as caught:
        edited(content, old, new, everywhere)
    return str(caught.value)


KEPT_BYTES = {
    "crlf": ("p\r\nq\r\nr\r\n", "p\nq\n", "p\nm\nn\n", "p\r\nm\r\nn\r\nr\r\n"),
    "crlf quoted as such": ("p\r\nq\r\n", "p\r\nq", "p\r\nm\r\nq", "p\r\nm\r\nq\r\n"),
    "crlf quoted up to the return": ("p\r\nq\r\n", "p\r", "m\r", "m\r\nq\r\n"),
    "crlf written for an lf file": ("p\nq\n", "p\r\nq\r\n", "p\r\nm\r\n", "p\nm\n"),
    "one crlf line becomes two": ("p\r\nq\r\n", "q", "m\nn", "p\r\nm\r\nn\r\n"),
    "mixed endings": ("p\r\nq\nr\r\ns\n", "p\nq\nr\ns\n", "p\nQ\nr\nr2\ns\n", "p\r\nQ\nr\r\nr2\r\ns\n"),
    "carriage returns alone": ("p\rq\r", "p\nq", "p\nm\nq", "p\rm\rq\r"),
    "a return inside a line": ("p\rq\nr\n", "r", "s", "p\rq\ns\n"),
    "a return at the very end": ("p\nq\r", "p", "s", "s\nq\r"),
    "bom": ("\ufeffp\nq\n", "p\n", "o\np\n", "\ufeffo\np\nq\n"),
    "bom quoted": ("\ufeffp\n", "\ufeffp", "\ufeffo", "\ufeffo\n"),
    "latin-1": ("\udcfcber\nn=1\n", "n=1", "n=2", "\udcfcber\nn=2\n"),
    "no final newline": ("p\r\nq", "q", "q\nr", "p\r\nq\r\nr"),
    "a final newline that was only quoted": ("p\nq", "q\n", "r\n", "p\nr"),
    "a final newline that was asked for": ("p\nq", "q", "q\n", "p\nq\n"),
    "a final newline that was taken": ("p\nq\n", "q\n", "q", "p\nq"),
    "form feed and line separator": ("p\x0cq\u2028r\x85\ns  \n", "s\n", "t\n", "p\x0cq\u2028r\x85\nt\n"),
    "nothing is a template": ("v = X\n", "X", r"$1 \0 \g<1> $& {0}", "v = $1 \\0 \\g<1> $& {0}\n"),
    "endings changed on purpose": ("p\r\nq\r\n", "p\r\n", "p\n", "p\nq\r\n"),
    "everything removed": ("p\n", "p\n", "", ""),
    "an empty file filled": ("", "", "p\n", "p\n"),
}

LOOSE = {
    "trailing space in the file": ("p  \nq\t\nr\n", "p\nq\n", "p\nm\n", "p  \nm\nr\n"),
    "trailing space in the quotation": ("n = 10\nn = 1\n", "n = 1 ", "n = 2", "n = 10\nn = 2\n"),
    "deeper": ("  if p:\n    q\n", "if p:\n  q", "if p:\n  q\n\n  r", "  if p:\n    q\n\n    r\n"),
    "shallower": ("if p:\n    q\n", "    if p:\n        q\n", "    while p:\n        q\n", "while p:\n    q\n"),
    "spaces for tabs": (
        "f {\n\tif p {\n\t\tq\n\t}\n}\n",
        "    if p {\n        q\n",
        "    if p {\n        for r {\n            q\n        }\n",
        "f {\n\tif p {\n\t\tfor r {\n\t\t\tq\n\t\t}\n\t}\n}\n",
    ),
    "two spaces for a tab": ("t:\n\tp\n", "  p\n", "  if q\n    p\n", "t:\n\tif q\n\t\tp\n"),
    "tabs for spaces": ("if p:\n  q\n", "if p:\n\tq\n", "if p:\n\tif r:\n\t\tq\n", "if p:\n  if r:\n    q\n"),
    "two spaces for four": (
        "if p:\n    q\n",
        "if p:\n  q\n",
        "if p:\n  if r:\n    q\n",
        "if p:\n    if r:\n        q\n",
    ),
    "a narrower step": ("f:\n    p\n    q\n", "p\nq\n", "if p:\n  q\n", "f:\n    if p:\n        q\n"),
    "a continued line": ("f:\n  p\n  q\n", "p\nq\n", "p(\n    q)\n", "f:\n  p(\n      q)\n"),
    "none at all": ("if p:\n    q\nr\n", "if p:\nq\nr\n", "if p:\nQ\nR\n", "if p:\n    Q\nR\n"),
    "a new line further out": (
        "class C:\n    def f():\n        p\n        q\n",
        "    p\n    q\n",
        "    p\n    q\ndef g():\n    r\n",
        "class C:\n    def f():\n        p\n        q\n    def g():\n        r\n",
    ),
    "one line with part of its indentation": (
        "f:\n        p\n",
        "    p\n",
        "    o\n    p\n",
        "f:\n        o\n        p\n",
    ),
    "from the middle of a line": ("  v = f(p,\n      q)\n", "f(p,\n  q)", "g(p,\n  r)", "  v = g(p,\n      r)\n"),
    "quotes": ("# it’s “so”\nn = 1\n", '# it\'s "so"\nn = 1', '# it\'s "so"\nn = 2', "# it’s “so”\nn = 2\n"),
    "punctuation within a line": ("é… p – q! z\n", "p - q", "r", "é… r! z\n"),
    "curly quotes that the file never had": ('say("p")\n', "say(“p”)", "say(“q”)", 'say("q")\n'),
    "no-break space": ("p\u00a0q\n", "p q", "r", "r\n"),
    "in a crlf file with no final newline": ("  p\r\n  q", "p\nq\n", "p\nr\ns\n", "  p\r\n  r\r\n  s"),
}


@pytest.mark.parametrize(("content", "old", "new", "result"), KEPT_BYTES.values(), ids=KEPT_BYTES)
def test_bytes_outside_the_change_stay(content, old, new, result):
    assert edited(content, old, new) == result


@pytest.mark.parametrize(("content", "old", "new", "result"), LOOSE.values(), ids=LOOSE)
def test_a_loose_match_is_fitted_to_the_file_and_flagged(content, old, new, result):
    assert edited(content, old, new) == result
    assert replace_text("f", content.encode(), old, new).loose_match.startswith("matched ignoring")


def test_a_byte_of_another_encoding_is_quoted_as_it_was_read_and_stays():
    assert edited("n\n\udcfcber\nn\n", "\ufffdber\nn", "\ufffdber\nm") == "n\n\udcfcber\nm\n"
    assert "two encodings" in refusal("\udcfcber=1\n", "\ufffdber=1", "\ufffdber=2")


def test_a_miss_that_looks_like_a_match_names_the_normal_form():
    assert "normal form" in refusal("u\u0308ber\n", "\u00fcber")


def test_indenting_that_was_done_is_not_done_again():
    assert "already so" in refusal("  p\n  q\n", "p\nq", "  p\n  q")


def test_an_exact_match_beats_a_loose_twin():
    assert edited("p \nq\np\nq\n", "p\nq", "r") == "p \nq\nr\n"


def test_twins_are_refused_with_their_lines():
    assert "at lines 1, 4." in refusal("p\nq\nr\np\n", "p")


def test_overlapping_matches_are_ambiguous():
    assert "matches 2 places" in refusal("p\np\np\n", "p\np\n")


def test_loose_twins_are_refused_too():
    assert "ignoring indentation" in refusal("  p\n  q\n    p\n    q\n", "p\nq\n")


def test_replace_all_does_not_replace_its_own_work():
    assert edited("p p\r\np\n", "p", "p\np", everywhere=True) == "p\r\np p\r\np\r\np\np\n"


def test_replace_all_fits_each_loose_place():
    assert edited("  p\n  q\n\tp\n\tq\n", "p\nq\n", "p\nr\n", everywhere=True) == "  p\n  r\n\tp\n\tr\n"


def test_a_loose_match_never_ends_inside_a_word():
    assert "not found" in refusal("  p\n  n = 10\n", "p\nn = 1")


@pytest.mark.parametrize("old", ["", " \n \n"])
def test_nothing_matches_nowhere(old):
    assert refusal("p\n\nq\n", old)


BLOCK = """def send(message):
    # Tries again when the server is busy
    reply = post("/v", message, retries=3)
    return reply.size + extra
"""


def test_a_slip_in_a_block_is_forgiven_and_not_written():
    old = BLOCK.replace("Tries again", "Try again")
    result = replace_text("f", BLOCK.encode(), old, old.replace("reply.size", "reply.length"))
    assert result.content.decode() == BLOCK.replace("reply.size", "reply.length")
    assert "similarity" in result.loose_match


def test_a_forgotten_blank_line_stays():
    spaced = BLOCK.replace("    return", "\n    return")
    assert edited(spaced, BLOCK, BLOCK.replace("extra", "more")) == spaced.replace("extra", "more")


def test_blank_lines_around_the_quotation_need_not_exist():
    assert edited("p = 1\n", "\n\np = 1\n\n", "\n\np = 2\n\n") == "p = 2\n"


@pytest.mark.parametrize(
    ("real", "quoted"), [("=3", "=4"), ('"/v"', '"/w"'), ("+ extra", "- extra"), ("return ", "return not ")]
)
def test_a_block_that_means_something_else_is_no_match(real, quoted):
    assert "nearest text" in refusal(BLOCK, BLOCK.replace(real, quoted))


def test_a_block_with_another_middle_is_no_match():
    assert "not found" in refusal(BLOCK, BLOCK.replace("# Tries again when the server is busy", "validate(message)"))


def test_two_similar_blocks_are_no_match_and_both_are_shown():
    said = refusal(BLOCK + BLOCK.replace("send", "sent"), BLOCK.replace("Tries", "Trys"))
    assert "1\tdef send" in said
    assert "5\tdef sent" in said


def test_one_line_is_never_matched_by_similarity():
    assert "not found" in refusal(BLOCK, "    # Try again when the server is busy\n")


def test_an_edit_that_is_sent_twice_is_refused():
    new = BLOCK.replace("send", "sends")
    assert "already at line 1" in refusal(new, BLOCK, new)


def test_copied_line_numbers_are_pointed_out():
    assert "line numbers" in refusal("alpha\nbeta\n", "1\talpha\n2\tbeta\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text\n".encode("utf-16"), "UTF-16"),
        ("text\n".encode("utf-16-be"), "UTF-16"),
        ("text\n".encode("utf-32"), "UTF-32"),
        (b"\x7fELF\x02\x01\0\0\0\0text", "binary"),
    ],
)
def test_what_is_not_text_is_named(content, cause):
    with pytest.raises(EditError, match=cause):
        replace_text("f", content, "t", "x")


def test_two_encodings_are_never_mixed():
    assert "not UTF-8" in refusal("\udcfcber\nn\n", "n", "ñ")


def test_an_unreadable_character_is_never_written_over():
    old = "name of the caf\ufffd here\nsize = large\n"
    assert edited(old.replace("\ufffd", "\udce9"), old, old.replace("large", "small")).startswith(
        "name of the caf\udce9"
    )


def test_the_nearest_text_shows_no_part_of_a_private_key():
    body = "".join(f"{letter * 64}\n" for letter in "ABCDEFGH")
    assert "DDDD" not in refusal(f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n", "DDDD?")


def test_repetitive_text_is_refused_quickly():
    assert "places" in refusal("p\n" * 300_000, "p\n" * 100_000)


WORDS = st.text("ab “\t\x0c", max_size=5)
LINES = st.lists(st.tuples(WORDS, st.sampled_from(["\n", "\r\n"])).map("".join), max_size=6).map("".join)


@given(st.sampled_from(["", "\ufeff"]), LINES, LINES, WORDS, st.text("xy$\\", max_size=5))
def test_all_around_an_exact_match_stays(bom, above, below, rest, new):
    assert edited(f"{bom}{above}MARK{below}{rest}", "MARK", new) == f"{bom}{above}{new}{below}{rest}"


@given(
    st.lists(st.integers(0, 2), min_size=1, max_size=5),
    st.sampled_from(["\t", "  ", "    "]),
    st.integers(1, 3),
    st.data(),
)
def test_a_quotation_at_any_depth_gives_the_same_file(depths, step, shift, data):
    depths = [0, 1, *depths]
    changed = data.draw(st.integers(0, len(depths) - 1))

    def block(step, shift, word):
        return "".join(f"{step * (d + shift)}{word if at == changed else 'line'}{at}\n" for at, d in enumerate(depths))

    assert edited(block(step, shift, "old"), block("    ", 0, "old"), block("    ", 0, "new")) == block(
        step, shift, "new"
    )


@given(LINES, LINES | WORDS, LINES | WORDS, st.booleans())
def test_any_edit_is_made_or_refused_with_a_message(content, old, new, everywhere):
    assume(old != new)
    try:
        result = edited(f"FIRST\r\n{content}LAST", old, new, everywhere)
    except EditError:
        return
    assert result.startswith("FIRST")
    assert result.endswith("LAST")
