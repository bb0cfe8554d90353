import os
import subprocess
import sys

import pytest

from index.indexer.workers import Workers, WorkersBroken
from index.store.analysis import AnalysisJob
from index.tree.scan import Content
from tests.index.indexes import functions


class Poison(bytes):
    """Ends the process that receives it, as a grammar's crash would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_file_that_kills_its_worker_is_cut_between_lines_and_the_rest_are_parsed():
    source, workers = functions(2).encode(), Workers()
    jobs = [AnalysisJob(path, Content(kind(source), 0, 0), b"") for path, kind in (("a.py", Poison), ("b.py", bytes))]
    ((_, poisoned), (_, sound)) = next(workers.analyse(jobs))
    workers.retire()
    assert poisoned.fragments
    assert poisoned.facts is None
    assert b"step_1" in sound.facts.outline


def test_a_worker_that_outgrows_its_memory_is_ended():
    script = "from index.indexer.workers import *; from index.indexer.workers import _within_limits\n"
    script += "with _within_limits(60): held = b'x' * 200_000_000; threading.Event().wait(60)"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (ended.returncode, ended.stderr) == (1, b"")


def test_workers_that_fail_on_anything_are_given_up_at_the_first_file():
    workers = Workers()
    with pytest.raises(WorkersBroken):
        next(workers.analyse([AnalysisJob(Poison(b"a.py"), Content(b"x = 1", 0, 0), b"")] * 1000))
    workers.retire()
