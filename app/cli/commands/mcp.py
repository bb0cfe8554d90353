"""`wterm mcp`: an MCP server on stdio."""

import argparse
from pathlib import Path

from app import __version__
from common.errors import WtermError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--root", metavar="DIR", type=Path, help="the project, if not the enclosing git work tree")
    parser.add_argument("--drive-panes", action="store_true", help="also let the agent type in panes, and split them")
    parser.epilog = """It speaks MCP on stdio, and by default only reads. In another agent's settings:
  {"mcpServers": {"wterm": {"command": "wterm", "args": ["mcp"]}}}"""


def run(arguments: argparse.Namespace) -> int:
    from agent.features.mcp_server import serve
    from app.cli.console_agent import open_console_agent, run_until_signalled
    from app.cli.pane_tools import DRIVING_TOOLS, READING_TOOLS

    if arguments.root and not arguments.root.is_dir():
        raise WtermError(f"{arguments.root} is not a folder.")

    async def main() -> int:
        # The mode that the user chose for their own agent is not lent to another.
        async with open_console_agent(lambda _: None, root=arguments.root, unattended=True, approve="ask") as agent:
            await serve(
                agent.gate, agent.context.root, __version__, READING_TOOLS + DRIVING_TOOLS * arguments.drive_panes
            )
        return 0

    return run_until_signalled(main())
