"""A conversation's connections to the indexers of the projects that it searches."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from index.client import IndexClient
from index.graph.protocol import GraphAnswer, GraphQuery
from index.settings import IndexSettings
from index.team.settings import TeamSettings


class Caller(NamedTuple):
    path: str  # from the project root
    line: int
    symbol: str  # empty for top-level code
    target: str
    certain: bool


class Indexes:
    def __init__(self, root: Path, settings: Callable[[], tuple[IndexSettings, TeamSettings]]) -> None:
        self._root, self._settings = root, settings
        self._clients: dict[Path, IndexClient] = {}
        self._starting = asyncio.Lock()

    async def client(self, root: Path | None = None) -> IndexClient:
        """The indexer of this project, or of another. Raises WtermError for a folder that is no project."""
        root = root or self._root
        async with self._starting:
            if root not in self._clients:
                self._clients[root] = await IndexClient.start(root, *self._settings())
        return self._clients[root]

    async def graph(self, query: GraphQuery, root: Path | None = None) -> GraphAnswer:
        client = await self.client(root)
        return msgspec.convert(await client.call("graph", query), GraphAnswer)

    async def callers(self, path: Path, ranges: Sequence[tuple[int, int]]) -> list[Caller]:
        """Who calls the symbols that hold these inclusive ranges of the file's lines, as it is on disk."""
        if not ranges or not path.is_relative_to(self._root):
            return []
        answer = await self.graph(GraphQuery("callers", path=str(path.relative_to(self._root)), lines=tuple(ranges)))
        return [Caller(place.path, place.line, place.symbol, place.via, place.certain) for place in answer.places]

    async def aclose(self) -> None:
        for client in self._clients.values():
            await client.aclose()
