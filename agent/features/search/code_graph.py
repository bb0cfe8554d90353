"""The code_graph tool: what is here, and what depends on it."""

from pathlib import Path

from pydantic import Field

from agent.core.tools import Arguments, tool
from agent.features.bridge import Context
from agent.features.search.callers import ask_graph
from agent.policy.permissions import ReadPath
from common.errors import WtermError
from common.project import project_root
from index.graph.protocol import GraphQuery, Relation
from index.graph.report import describe


class CodeGraph(Arguments):
    relation: Relation
    symbol: str | None = Field(None, max_length=500, description="e.g. parse or Lexer.next")
    path: str | None = Field(None, description="File or folder; with symbol, where it is defined")


def _place(context: Context, arguments: CodeGraph) -> Path:
    return context.resolve(arguments.path or ".")


@tool(
    kind="search",
    title=lambda arguments: f"{arguments.relation.title()} of {arguments.symbol or arguments.path or 'the project'}",
    permissions=lambda context, arguments: [ReadPath(_place(context, arguments))],
    concurrent=True,
)
async def code_graph(context: Context, arguments: CodeGraph) -> str:
    """Outline a file, or give a symbol's definition, callers or callees. Before changing one, ask for its impact:
    all that calls it, however indirectly, and the tests to run."""
    symbol, place = (arguments.symbol or "").strip(), _place(context, arguments)
    if not symbol and not arguments.path and arguments.relation != "outline":
        raise WtermError(f"Give the symbol, or the path, whose {arguments.relation} you want.")
    if not place.exists():
        raise WtermError(f"{arguments.path} does not exist.")
    is_ours = place.is_relative_to(context.root)
    root = context.root if is_ours else project_root(place if place.is_dir() else place.parent)
    query = GraphQuery(arguments.relation, symbol, "" if place == root else place.relative_to(root).as_posix())
    text = describe(query, await ask_graph(context, query, root))
    return text if is_ours else f"In {root}:\n{text}"
