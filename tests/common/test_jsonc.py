import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.jsonc import parse_jsonc


@given(st.recursive(st.text('a"\\/*,]} \n'), lambda inner: st.lists(inner) | st.dictionaries(st.text("/,}"), inner)))
def test_plain_json_is_left_as_it_is(value):
    assert parse_jsonc(json.dumps(value, indent=1)) == value


@pytest.mark.parametrize(
    ("text", "value"), [('{"a": [1, /* b */], // c\r\n}', {"a": [1]}), ("[1] // end", [1]), ("// only\n", {}), ("", {})]
)
def test_comments_and_trailing_commas_are_allowed(text, value):
    assert parse_jsonc(text) == value


@pytest.mark.parametrize(
    ("text", "place"), [('["한글 한글",\n"é" 2]', (2, 5)), ("[\nNaN]", (2, 1)), ("{a: 1}", (1, 2)), ("]", (1, 1))]
)
def test_anything_else_is_an_error_at_its_line_and_column(text, place):
    with pytest.raises(json.JSONDecodeError) as caught:
        parse_jsonc(text)
    assert (caught.value.lineno, caught.value.colno) == place
