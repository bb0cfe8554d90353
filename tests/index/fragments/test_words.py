import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.fragments.words import name_term, terms_of


@pytest.mark.parametrize("name", ["parseHTTPHeaders", "parse_http_headers", "ParseHttpHeaders", "PARSE_HTTP_HEADERS"])
def test_an_identifier_gives_its_words_and_itself_in_any_style(name):
    assert terms_of(name) == [*terms_of("parse http headers"), name_term("parsehttpheaders")]


def test_forms_of_a_word_share_a_term():
    assert len(set(terms_of("connect connects connected connecting Connection"))) == 1


def test_the_plural_of_an_acronym_is_one_word():
    assert terms_of("allURLs")[:2] == terms_of("all urls")


def test_korean_matches_through_its_particles():
    assert set(terms_of("사용자")) <= set(terms_of("사용자를"))


def test_decomposed_hangul_is_the_same_as_composed():
    assert terms_of(unicodedata.normalize("NFD", "인증")) == terms_of("인증")


@given(st.text())
def test_terms_hold_only_letters_and_digits(text):
    assert all(
        term and not any(character.isascii() and not character.isalnum() for character in term)
        for term in terms_of(text)
    )
