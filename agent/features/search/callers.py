"""The code graph as a conversation asks it, and the callers that a change touches."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from agent.features.bridge import Context
from agent.features.search.index_link import IndexLink
from index.graph.protocol import GraphAnswer, GraphQuery


class Caller(NamedTuple):
    path: str  # from the project root
    line: int
    symbol: str  # empty for top-level code
    target: str
    certain: bool


async def ask_graph(context: Context, query: GraphQuery, root: Path | None = None) -> GraphAnswer:
    client = await context.service(IndexLink).client(root)
    return msgspec.convert(await client.call("graph", query), GraphAnswer)


async def touched_callers(context: Context, path: Path, ranges: Sequence[tuple[int, int]]) -> list[Caller]:
    """Who calls the symbols that hold these inclusive ranges of the file's lines, as it is on disk."""
    if not ranges or not path.is_relative_to(context.root):
        return []
    answer = await ask_graph(context, GraphQuery("callers", path=context.label(path), lines=tuple(ranges)))
    return [Caller(place.path, place.line, place.symbol, place.via, place.certain) for place in answer.places]
