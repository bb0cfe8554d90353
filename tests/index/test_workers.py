import os

import pytest

from index.tree.scan import Content
from index.workers import Job, Workers, WorkersBroken
from tests.index.indexes import functions


class Poison(bytes):
    """Ends the process that receives it, as a grammar's crash would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_file_that_kills_its_worker_is_cut_between_lines_and_the_rest_are_parsed():
    source, workers = functions(2).encode(), Workers()
    jobs = [Job(path, Content(kind(source), 0, 0), b"") for path, kind in (("a.py", Poison), ("b.py", bytes))]
    ((_, poisoned), (_, sound)) = next(workers.analyse(jobs))
    workers.retire()
    assert poisoned.fragments
    assert poisoned.facts is None
    assert len(sound.facts.symbols) == 2


def test_workers_that_fail_on_anything_are_given_up_at_the_first_file():
    workers = Workers()
    with pytest.raises(WorkersBroken):
        next(workers.analyse([Job(Poison(b"a.py"), Content(b"x = 1", 0, 0), b"")] * 1000))
    workers.retire()
