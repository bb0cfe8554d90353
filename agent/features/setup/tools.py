"""Sets a project up: its index, its language servers and its AGENTS.md."""

import asyncio

from pydantic import Field

from agent.core.tools import Arguments, tool
from agent.features.bridge import Context, propose, rule_files
from agent.features.lsp.discovery import servers_found
from agent.features.search.index_link import IndexLink
from agent.model.entries import Result
from agent.protocol.changes import ChangeSet, FileChange
from common.errors import WtermError


class InitProject(Arguments):
    content: str = Field("", description="The AGENTS.md. Empty proposes a bare draft")


@tool(kind="edit", title=lambda it: "Set up the project")
async def init_project(context: Context, arguments: InitProject) -> Result:
    """Index the project, report its language servers, and propose an AGENTS.md if it has no rules file."""
    from agent.features.setup.survey import draft_rules

    servers = ", ".join(servers_found(context.root, context.settings.lsp)) or "none (see `wterm doctor`)"
    found = f"Index: {await _indexed(context)}\nLanguage servers: {servers}"
    if existing := rule_files(context.root):
        return Result(f"{found}\nThe project has {existing[0].name} already. Change it with edit, if it needs that.")
    content = arguments.content or await asyncio.to_thread(draft_rules, context.root)
    change = FileChange(str(context.root / "AGENTS.md"), None, content.encode(errors="replace"))
    try:
        outcome = await propose(context, ChangeSet("Add AGENTS.md", (change,)))
    except WtermError as error:
        outcome = Result(str(error), ok=False)
    return Result(f"{found}\n{outcome.text}", outcome.ok, outcome.diff)


async def _indexed(context: Context) -> str:
    try:
        client = await context.service(IndexLink).client()
        await client.flush()
        status = await client.status()
    except WtermError as error:
        return str(error)
    return f"{status.files:,} files in {status.fragments:,} fragments"
