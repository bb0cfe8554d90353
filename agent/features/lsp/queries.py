"""Questions to a server about one file or symbol, and their answers as text."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agent.changes.files import ProjectFiles
from agent.features.lsp.resolver import SymbolQuery, places_in
from agent.features.lsp.server import MAX_OPEN_FILES, LanguageServer
from agent.features.lsp.symbols import kind_of, symbols_in
from agent.features.lsp.text import TextLines, document, may_quote, path_of, read_text
from common.errors import WtermError
from common.text import at_most

MAX_PLACES = 200


async def open_file(server: LanguageServer, path: Path) -> None:
    server.show(await server.catch_up([path]))
    if path not in server.texts:
        raise WtermError(f"{path.name} is not a text file within the size limit.")
    await server.until_idle()


@contextmanager
def open_files_kept(server: LanguageServer) -> Iterator[None]:
    """Files that a query opens on its way are closed again, or every write would wait for them."""
    texts = server.texts
    try:
        yield
    finally:
        server.show(texts)


async def open_mentions(server: LanguageServer, query: SymbolQuery, every_use: bool) -> str:
    """For a server that knows only open files, open those that have the name. Returns a warning if some stay shut."""
    if not server.kind.headers:
        return ""
    # In C, what is declared at the top level starts its line.
    pattern = (
        query.pattern if every_use else re.compile(rf"^(?:[\w#}}].{{0,200}}?)?{query.pattern.pattern}", re.MULTILINE)
    )
    paths, limit = server.scanner.files(), 2 * MAX_OPEN_FILES
    mentions = await asyncio.to_thread(
        sorted, (path for path in paths if pattern.search(read_text(server.files, path) or ""))
    )
    server.show(await server.catch_up([*mentions[:limit], query.path]))
    for path in server.texts:  # it answers for a file once it has parsed it
        await server.request("textDocument/documentSymbol", document(path))
    if len(mentions) > limit:
        return f"{server.name} looked at only {limit} of the {len(mentions):,} files that mention {query.word}."
    return ""


async def outline(server: LanguageServer, path: Path) -> str:
    symbols = await symbols_in(server, path)
    lines = [f"{'  ' * one.depth}{one.kind} {one.label}, line {one.name_range.start.line + 1}" for one in symbols]
    return at_most(lines, 2 * MAX_PLACES) or "No symbols."


async def find_symbols(server: LanguageServer, query: str) -> list[str]:
    texts = await server.catch_up()
    server.show(texts or await server.catch_up(server.scanner.files()[:1]))  # some know no project until a file is open
    with open_files_kept(server):
        await open_mentions(server, SymbolQuery(server.folder, query), every_use=False)
        await server.until_idle()
        symbols = await server.request("workspace/symbol", {"query": query})
    lines = []
    for symbol in symbols or ():
        if (path := path_of(symbol["location"]["uri"])).is_relative_to(server.files.root):
            row = symbol["location"].get("range", {}).get("start", {}).get("line", 0)
            lines.append(f"{server.files.label(path)}:{row + 1}: {kind_of(symbol)} {symbol['name']}")
    return lines


def list_places(files: ProjectFiles, answer: Any) -> str:
    places = sorted({(path, start.line) for path, start in places_in(answer)})
    readable = {path for path, _ in places[:MAX_PLACES] if may_quote(files.root, path)}
    texts = {path: TextLines(read_text(files, path) or "") for path in readable}
    lines = [
        f"{files.label(path)}:{row + 1}" + (f": {texts[path].line(row).strip()[:200]}" if path in texts else "")
        for path, row in places
    ]
    return at_most(lines, MAX_PLACES)


def hover_text(contents: Any) -> str:
    if isinstance(contents, list):
        return "\n\n".join(map(hover_text, contents))
    return str((contents.get("value") if isinstance(contents, dict) else contents) or "").strip()[:6000]
