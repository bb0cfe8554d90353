"""What makes the agent start sooner must change nothing else."""

import sys

from common.lazy_exports import export_lazily
from common.litellm_loader import load_litellm
from tests.support.basics import write_files


def test_a_package_of_re_exports_loads_only_what_is_used(tmp_path, monkeypatch):
    files = {
        "shelf/__init__.py": "from .used import One as First\nfrom .unused import Two",
        "shelf/used.py": "One = 1",
        "shelf/unused.py": "Two = 2",
        "shelf/busy/__init__.py": "from .inner import Three\nFour = Three + 1",
        "shelf/busy/inner.py": "Three = 3",
    }
    write_files(tmp_path, files)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    export_lazily("shelf")
    import shelf.busy

    assert (shelf.First, shelf.busy.Four, "shelf.unused" in sys.modules) == (1, 4, False)
    assert (shelf.unused.Two, hasattr(shelf, "Five")) == (2, False)


def test_a_provider_that_does_use_the_tokenizer_gets_it():
    assert len(load_litellm().main.encoding.encode("hello world")) == 2
