import pytest

from common.errors import WtermError
from index.fragments.languages import language_named, language_of


@pytest.mark.parametrize(
    ("path", "language"), [("a/B.PY", "python"), ("Gemfile", "ruby"), ("go", None), ("a.c/b", None)]
)
def test_a_file_is_judged_by_its_own_name(path, language):
    assert language_of(path) == language


@pytest.mark.parametrize(("word", "language"), [("C#", "csharp"), (".rs", "rust"), (" Shell ", "bash"), ("c", "c")])
def test_a_language_answers_to_its_aliases(word, language):
    assert language_named(word) == language


def test_an_unknown_language_lists_the_known_ones():
    with pytest.raises(WtermError, match="python"):
        language_named("klingon")
