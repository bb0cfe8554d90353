"""The `lsp` tool: what a language server knows."""

import asyncio
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from agent.core.tools import Arguments, tool
from agent.features.bridge import Context, propose
from agent.features.lsp import queries
from agent.features.lsp.discovery import Offer
from agent.features.lsp.pool import Pool
from agent.features.lsp.rename import stage_rename
from agent.features.lsp.report import list_diagnostics, list_paths
from agent.features.lsp.resolver import Resolved, Spot, resolve
from agent.features.lsp.server import Server
from agent.model.entries import Result
from agent.policy.permissions import Permission, ReadPath
from agent.protocol.changes import ChangeSet
from common.errors import WtermError
from common.truncation import at_most

ANSWER_SECONDS = 60

_ABOUT_A_NAME = ("definition", "references", "hover", "rename")


class LspArguments(Arguments):
    action: Literal["definition", "references", "hover", "symbols", "diagnostics", "rename"]
    path: str = ""
    symbol: str = Field("", max_length=1000, description="A name in the file, as total or Cart.total")
    line: int | None = Field(None, ge=1, description="Its line; else its declaration")
    column: int | None = Field(None, ge=1, description="Only if it is twice on the line")
    new_name: str = ""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.action in _ABOUT_A_NAME and not (self.path and self.symbol.strip()):
            raise ValueError(f"{self.action} needs `path` and `symbol`")
        if self.action == "symbols" and not (self.path or self.symbol):
            raise ValueError("symbols needs `path` or `symbol`")
        if self.action == "rename" and not self.new_name.strip():
            raise ValueError("rename needs `new_name`")
        return self


def _title(arguments: LspArguments) -> str:
    subject = arguments.symbol or arguments.path or "the open files"
    if arguments.action == "rename":
        return f"Rename {subject} to {arguments.new_name}"
    opening = {"definition": "Definition of", "references": "References to", "hover": "Type of"}
    return f"{opening.get(arguments.action) or f'{arguments.action.capitalize()} of'} {subject}"


def _needs(context: Context, arguments: LspArguments) -> list[Permission]:
    return [ReadPath(context.resolve(arguments.path))] if arguments.path else []


def _unavailable(context: Context) -> str | None:
    pool = context.service(Pool)
    if not context.settings.lsp.enabled:
        return "language servers are switched off in settings"
    offers = pool.project_offers()
    if pool.running() or any(offer.argv for offer in offers):
        return None
    return "; ".join(offer.obstacle for offer in offers) or "the project has no language server's root marker"


@tool(kind="search", title=_title, permissions=_needs, unavailable=_unavailable)
async def lsp(context: Context, arguments: LspArguments) -> Result | str:
    """Ask the language server, which knows types. `rename` edits all uses. `symbols` outlines `path`, or with
    no path searches for `symbol`. Edits report new diagnostics by themselves."""
    pool = context.service(Pool)
    await pool.follow_shell()
    try:
        async with asyncio.timeout(max(ANSWER_SECONDS, 4 * context.settings.lsp.wait_seconds)):
            if not arguments.path:
                return await _about_project(context, pool, arguments)
            async with pool.using(_offer(context, pool, arguments.path)) as server:
                await queries.open_file(server, context.resolve(arguments.path))
                if arguments.action == "diagnostics":
                    return await _diagnostics(context, server, arguments.path)
                if arguments.action == "symbols":
                    return await queries.outline(server, context.resolve(arguments.path))
                with queries.open_files_kept(server):
                    answer, symbol = await _about_name(context, server, arguments)
    except TimeoutError:
        raise WtermError("No answer yet from the language server. It may be loading the project.") from None
    if isinstance(answer, str):
        return f"{answer}\n{symbol.description}"
    result = await propose(context, answer)
    return replace(result, text=f"{symbol.description}\n{result.text}")


def _offer(context: Context, pool: Pool, name: str) -> Offer:
    if not (path := context.resolve(name)).is_file():
        raise WtermError(f"There is no file {name}.")
    if offer := pool.offer_for(path):
        return offer
    raise WtermError(f"No language server covers {name}: it needs a known language and a root marker above it.")


async def _about_name(context: Context, server: Server, arguments: LspArguments) -> tuple[ChangeSet | str, Resolved]:
    action = arguments.action
    spot = Spot(context.resolve(arguments.path), arguments.symbol, arguments.line, arguments.column)
    warning = "" if action == "hover" else await queries.open_mentions(server, spot, every_use=action != "definition")
    if warning and action == "rename":
        raise WtermError(f"{warning} A rename could miss some: use ast_edit.")
    symbol = await resolve(server, spot, context.root, for_rename=action == "rename")
    if action == "rename":
        return await stage_rename(context, server, symbol, arguments.new_name.strip()), symbol
    extra = {"context": {"includeDeclaration": True}} if action == "references" else {}
    answer = await server.request(f"textDocument/{action}", symbol.params | extra)
    if action == "hover":
        return queries.hover_text((answer or {}).get("contents")) or f"{server.name} knows nothing of that.", symbol
    return f"{queries.list_places(context, answer) or f'{server.name} found none.'}\n{warning}".strip(), symbol


async def _about_project(context: Context, pool: Pool, arguments: LspArguments) -> Result | str:
    running = [server.offer for server in pool.running()]
    lines, complete = [], True
    if arguments.action == "symbols":
        offers = {(offer.kind.name, offer.folder): offer for offer in running + pool.project_offers() if offer.argv}
        for offer in offers.values():
            async with pool.using(offer) as server:
                lines += await queries.find_symbols(context, server, arguments.symbol)
        return at_most(list(dict.fromkeys(lines)), queries.MAX_PLACES) or "No symbols."
    for offer in running:
        async with pool.using(offer) as server:
            server.show(await server.catch_up())
            if server.texts:
                result = await _diagnostics(context, server, "")
                lines, complete = [*lines, result.text], complete and result.ok
    return Result("\n".join(lines), complete) if lines else Result("No file is open yet. Give `path`.", ok=False)


async def _diagnostics(context: Context, server: Server, name: str) -> Result:
    """All of them, old ones too, for one file or for each that is open."""
    server.announce_saves()
    report = await server.diagnose(asyncio.get_running_loop().time() + 3 * context.settings.lsp.wait_seconds)
    asked = {path: text for path, text in server.texts.items() if not name or path == context.resolve(name)}
    server.ledger.news(report, asked)
    found = [one for path in asked for one in report.get(path, ())]
    lines = [list_diagnostics(context, found, queries.MAX_PLACES)] if found else []
    if silent := asked.keys() - report.keys():
        lines.append(f"No answer yet from {server.name} on {list_paths(context, silent)}: there may be errors.")
    return Result("\n".join(lines) or f"No errors or warnings in {list_paths(context, asked)}.", ok=not silent)
