import apsw
import msgspec
import pytest

from index.graph import store
from index.graph.answers import answer
from index.graph.protocol import GraphAnswer, GraphQuery
from index.store.analysis import analyse
from tests.support.basics import write_files


class Graph:
    def __init__(self, root, files):
        self.root, self.db = root, apsw.Connection(":memory:")
        self.db.execute(store.SCHEMA)
        write_files(root, files)
        for number, path in enumerate(files):
            analysis = analyse(path, (root / path).read_bytes())
            if analysis.facts:
                store.save(self.db, {number: analysis.facts})
            if analysis.gap:
                store.save_gap(self.db, number, path, analysis.gap)

    def ask(self, relation, symbol="", path="", lines=()):
        query = msgspec.to_builtins(GraphQuery(relation, symbol, path, lines))
        return msgspec.convert(answer(self.db, self.root, query, {}), GraphAnswer)

    def names(self, *query, **options):
        """The symbols of an answer, with a question mark on those that match by name only."""
        return sorted({place.symbol + "?" * (not place.certain) for place in self.ask(*query, **options).places})


@pytest.fixture
def graph(tmp_path):
    return lambda files: Graph(tmp_path, files)
