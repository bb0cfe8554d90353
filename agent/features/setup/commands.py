"""`/init`."""

from agent.core.feature import command
from agent.features.bridge import Context, run_tool
from agent.protocol.prompts import Prompt

_TASK = """\
Set this project up for coding agents. Read its README, build files and CI settings, and a few typical source and test \
files. Then call init_project with an AGENTS.md of under 60 lines: what the project is, the exact commands to build, \
test (one test too) and lint, where things live, and the conventions and traps that the code does not make plain. \
Write only what you have verified, and nothing that holds for every project. If a rules file exists, improve that one. \
End by telling me what init_project found."""


@command("init")
async def init(context: Context, wishes: str) -> str | Prompt:
    """Index the project, find its language servers, and propose an AGENTS.md"""
    if not context.settings.model:
        return (await run_tool(context, "init_project", "{}")).text
    return Prompt(f"{_TASK}\n{wishes}".strip())
