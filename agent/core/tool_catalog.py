"""Every tool there is."""

from functools import cache
from typing import Any

from agent.core.discovery import defined_in
from agent.core.tools import Tool

_MODULES = """subagents.tools search.code_graph review.tools computer.tools debug.tools documents.tools files.edit
    web.fetch_url files.glob files.grep setup.tools lsp.tools mcp.tools files.read_files conversation.read_skill
    shell.read_terminal shell.run_command shell.running_commands search.search_codebase search.structural
    conversation.tools"""


@cache
def all_tools() -> dict[str, Tool[Any]]:
    return {tool.name: tool for tool in defined_in(_MODULES, Tool)}
