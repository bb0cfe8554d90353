"""Markdown, code and diffs as rows."""

from hypothesis import given, settings
from hypothesis import strategies as st

from app.ui.common.syntax import highlighted
from app.ui.conversation.code import diff_rows, diff_totals
from app.ui.conversation.items import Answer
from app.ui.conversation.markdown import code_blocks

PARTS = [
    *(
        "\n",
        "\n\n",
        "word ",
        "한글 ",
        "# ",
        "- ",
        "1. ",
        "  ",
        "> ",
        "```\n",
        "```py\n",
        "**",
        "`",
        "---",
        "\t",
        "\r\n",
    ),
    *("| a | b |\n", "|-|-|\n", "[x](http://x.invalid)", "\x1b[31m", "&#27;", "<b>", "![](y)", "x" * 30),
]
texts = st.lists(st.sampled_from(PARTS), max_size=25).map("".join)


def drawn(text, width=30):
    return [row.plain.rstrip() for row in Answer(text).rows(width)]


def test_blocks_are_set_apart_and_list_items_are_not():
    assert drawn("# Title\nSome **bold** and `code`.\n- one\n  - inner\n- two\n\n> said") == [
        *("Title", "", "Some bold and code.", ""),
        *("• one", "  • inner", "• two", "", "▎ said"),
    ]


def test_a_wrapped_item_hangs_under_its_number():
    assert drawn("9. alpha beta gamma\n10. delta", 14) == ["9. alpha beta", "   gamma", "10. delta"]


def test_a_link_shows_its_address():
    assert drawn("[docs](https://x.invalid/a)", 40) == ["docs (https://x.invalid/a)"]


def test_html_and_rich_markup_stay_text():
    assert drawn("<b>[red]x[/red]</b>") == ["<b>[red]x[/red]</b>"]


def test_nesting_too_deep_to_draw_loses_no_text():
    assert "end" in "".join(drawn(">" * 50 + " end"))
    assert "end" in "".join(drawn("*a " * 1200 + "end" + " a*" * 1200))


def test_a_table_too_wide_becomes_records():
    table = "| Name | Meaning |\n|-|-|\n| ask | only reading runs |"
    assert drawn(table) == ["Name  Meaning", "────  ─────────────────", "ask   only reading runs"]
    assert drawn(table, 16) == ["ask", "  Meaning: only", "  reading runs"]


def test_code_blocks_are_found_in_lists_and_kept_exactly():
    assert code_blocks("1. Run:\n   ```sh\n   make\ttest\n   ```\n") == [("sh", "make\ttest")]


def test_code_is_highlighted_only_in_a_known_language():
    assert highlighted("def f(): pass", "Python").spans
    assert not highlighted("def f(): pass", "no-such-language").spans


@settings(max_examples=200)
@given(texts, st.integers(1, 9))
def test_streamed_text_ends_up_as_it_would_have_whole(text, step):
    answer = Answer()
    for start in range(0, len(text), step):
        answer.text += text[start : start + step]
        answer.rows(30)
    assert [row.plain.rstrip() for row in answer.rows(30)] == drawn(text)


@given(texts)
def test_no_row_holds_a_control_character(text):
    assert not any(character < " " for row in drawn(text) for character in row)


def test_a_diff_line_that_looks_like_a_header_is_a_line():
    diff = "--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,2 @@\n--- comment\n+++ more\n same\n@@ -20 +20,0 @@\n-gone\n"
    assert [row.plain for row in diff_rows(diff, 30)] == [
        "q.sql",
        " 9 − -- comment",
        " 9 + ++ more",
        "10   same",
        " ⋮",
        "20 − gone",
    ]
    assert diff_totals(diff).plain == "+1 −2"


def test_tasks_are_marked_as_in_a_plan():
    rows = Answer("- [x] Read it\n- [ ] `Split` it\n  - [X] inner\n- plain [x] one\n-\n").rows(40)
    assert [row.plain.rstrip() for row in rows] == ["✓ Read it", "○ Split it", "  ✓ inner", "• plain [x] one", "•"]
