import os

import pytest

from agent.features.settings import AgentSettings
from agent.policy.decide import Policy
from agent.policy.environment import for_commands
from agent.policy.permissions import RunCommand
from agent.policy.settings import PolicySettings
from agent.protocol.terminals import Shell
from tests.support.basics import write_files


@pytest.fixture
def decide(project):
    """The decision on a command, in a small project."""
    write_files(project, {"README.md": "x\n", "src/a.py": "x = 1\n", "src/b.py": "y = 2\n", "data.json": "{}"})

    def decide(command, mode="ask", planning=False, need=None, **settings):
        shell = for_commands(Shell(str(project), dict(os.environ)), AgentSettings())
        policy = Policy(project, PolicySettings(**settings), mode, planning)
        return policy.on_command(RunCommand(command, **need or {}), shell)

    return decide


@pytest.fixture
def wrongly(decide):
    """Those of the commands, one a line with ⏎ for a line break, that do not get the verdict."""

    def wrongly(verdict, commands, **options):
        lines = [line.strip().replace("⏎", "\n") for line in commands.strip().split("\n")]
        decisions = {line: decide(line, **options) for line in lines}
        return {line: decision.why for line, decision in decisions.items() if decision.verdict != verdict}

    return wrongly
