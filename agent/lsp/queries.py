"""Questions to a server about one file or symbol, and their answers as text."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.context import Context
from agent.lsp.server import MAX_OPEN_FILES, Server
from agent.lsp.text import Lines, document, path_of, read_text
from agent.lsp.wording import may_quote
from agent.peer import Message
from agent.shortening import at_most
from index.common.errors import WtermError

MAX_PLACES = 200

_KINDS = (
    *("file", "module", "namespace", "package", "class", "method", "property", "field", "constructor", "enum"),
    *("interface", "function", "variable", "constant", "string", "number", "boolean", "array", "object", "key"),
    *("null", "member", "struct", "event", "operator", "type parameter"),
)
_HOLD_LOCALS = {"method", "constructor", "function"}


@dataclass(frozen=True)
class Spot:
    """A name in a file. Models count columns badly, so one is needed only where a line has the name twice."""

    path: Path
    symbol: str
    line: int | None = None
    column: int | None = None

    @property
    def names(self) -> list[str]:
        """`Cart.total()` is `total` in `Cart`."""
        return re.split(r"\.|::|->", self.symbol.strip().removesuffix("()"))

    @property
    def word(self) -> str:
        return self.names[-1]

    @property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![\w$]){re.escape(self.word)}(?![\w$])")


async def open_file(server: Server, path: Path) -> None:
    server.show(await server.catch_up([path]))
    if path not in server.texts:
        raise WtermError(f"{path.name} is not a text file within the size limit.")
    await server.until_idle()


@contextmanager
def open_files_kept(server: Server) -> Iterator[None]:
    """Files that a query opens on its way are closed again, or every write would wait for them."""
    texts = server.texts
    try:
        yield
    finally:
        server.show(texts)


async def open_mentions(server: Server, spot: Spot, every_use: bool) -> str:
    """For a server that knows only open files, open those that have the name. Returns a warning if some stay shut."""
    if not server.kind.headers:
        return ""
    # In C, what is declared at the top level starts its line.
    pattern = (
        spot.pattern if every_use else re.compile(rf"^(?:[\w#}}].{{0,200}}?)?{spot.pattern.pattern}", re.MULTILINE)
    )
    files, limit = server.disk.files(), 2 * MAX_OPEN_FILES
    mentions = await asyncio.to_thread(lambda: sorted(path for path in files if pattern.search(read_text(path) or "")))
    server.show(await server.catch_up([*mentions[:limit], spot.path]))
    for path in server.texts:  # it answers for a file once it has parsed it
        await server.request("textDocument/documentSymbol", document(path))
    if len(mentions) > limit:
        return f"{server.name} looked at only {limit} of the {len(mentions):,} files that mention {spot.word}."
    return ""


async def locate(server: Server, spot: Spot) -> Message:
    """The parameters of a request about a spot in an open file. With no line, the name's declaration is preferred."""
    lines, pattern = Lines(server.texts[spot.path]), spot.pattern
    rows = [row for row, line in enumerate(lines.lines) if spot.word and pattern.search(line)]
    if not rows:
        raise WtermError(f"{spot.word!r} does not occur in {spot.path.name}.")
    if spot.line is None:
        row = await _declaration_row(server, spot, rows)
    elif (row := spot.line - 1) not in rows:
        near = sorted(sorted(rows, key=lambda other: abs(other - row))[:5])
        raise WtermError(f"{spot.word!r} is not on line {spot.line}. Try line {', '.join(str(n + 1) for n in near)}.")
    starts = [found.start() for found in pattern.finditer(lines.line(row))]
    column = max((start for start in starts if start < (spot.column or 0)), default=starts[0])
    return document(spot.path) | {"position": lines.position(row, column)}


async def _declaration_row(server: Server, spot: Spot, rows: list[int]) -> int:
    if not server.capabilities.get("documentSymbolProvider"):
        return rows[0]
    symbols = list(_flattened(await server.request("textDocument/documentSymbol", document(spot.path))))
    wanted = spot.names
    declared = sorted({row for names, _, row in symbols if names[-len(wanted) :] == wanted and row in rows})
    if len(declared) > 1:
        raise WtermError(f"{spot.symbol} is declared on lines {', '.join(str(n + 1) for n in declared)}. Give `line`.")
    return (declared or rows)[0]


def _flattened(symbols: list[Message] | None, outer: tuple[str, ...] = ()) -> Iterator[tuple[list[str], str, int]]:
    """Each symbol's names from the outermost, kind and row, but for local variables."""
    for symbol in symbols or ():
        place = symbol.get("selectionRange") or symbol["location"]["range"]
        kind = _kind(symbol)
        yield [*outer, symbol["name"]], kind, place["start"]["line"]
        inner = [one for one in symbol.get("children") or () if kind not in _HOLD_LOCALS or _kind(one) in _HOLD_LOCALS]
        yield from _flattened(inner, (*outer, symbol["name"]))


def _kind(symbol: Message) -> str:
    return str(_KINDS[symbol["kind"] - 1]) if 1 <= symbol["kind"] <= len(_KINDS) else "symbol"


async def outline(server: Server, path: Path) -> str:
    symbols = _flattened(await server.request("textDocument/documentSymbol", document(path)))
    lines = [f"{'  ' * (len(names) - 1)}{kind} {names[-1]}, line {row + 1}" for names, kind, row in symbols]
    return at_most(lines, 2 * MAX_PLACES) or "No symbols."


async def find_symbols(context: Context, server: Server, query: str) -> list[str]:
    texts = await server.catch_up()
    server.show(texts or await server.catch_up(server.disk.files()[:1]))  # some know no project until a file is open
    with open_files_kept(server):
        await open_mentions(server, Spot(server.folder, query), every_use=False)
        await server.until_idle()
        symbols = await server.request("workspace/symbol", {"query": query})
    lines = []
    for symbol in symbols or ():
        if (path := path_of(symbol["location"]["uri"])).is_relative_to(context.root):
            row = symbol["location"].get("range", {}).get("start", {}).get("line", 0)
            lines.append(f"{context.label(path)}:{row + 1}: {_kind(symbol)} {symbol['name']}")
    return lines


def list_places(context: Context, answer: Any) -> str:
    places = sorted({_place(one) for one in ([answer] if isinstance(answer, dict) else answer or ())})
    readable = {path for path, _ in places[:MAX_PLACES] if may_quote(context, path)}
    files = {path: Lines(read_text(path) or "") for path in readable}
    lines = [
        f"{context.label(path)}:{row + 1}" + (f": {files[path].line(row).strip()[:200]}" if path in files else "")
        for path, row in places
    ]
    return at_most(lines, MAX_PLACES)


def _place(location: Message) -> tuple[Path, int]:
    span = location.get("targetSelectionRange") or location["range"]
    return path_of(location.get("targetUri") or location["uri"]), span["start"]["line"]


def hover_text(contents: Any) -> str:
    if isinstance(contents, list):
        return "\n\n".join(map(hover_text, contents))
    return str((contents.get("value") if isinstance(contents, dict) else contents) or "").strip()[:6000]
