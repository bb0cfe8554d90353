"""`wterm policy`: what would become of a command, and what became of earlier ones."""

import argparse
import os
from pathlib import Path

from agent.policy.decide import Policy
from agent.policy.environment import for_commands
from agent.policy.log import latest
from agent.policy.permissions import RunCommand
from agent.protocol.modes import MODES
from agent.protocol.terminals import Shell
from app.settings import load_settings
from common.project import project_root
from common.text import visible


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs="?", metavar="COMMAND", help="the command line, quoted as one argument")
    parser.add_argument("--approve", choices=MODES, metavar="MODE", help=f"judge it in this mode: {', '.join(MODES)}")
    parser.add_argument("--log", nargs="?", type=int, const=50, metavar="N", help="print this project's last decisions")
    parser.epilog = "Prints allow, ask or deny, and then why. The command is not run:\n  wterm policy 'git diff | head'"


def run(arguments: argparse.Namespace) -> int:
    root = project_root(Path.cwd())
    if (arguments.command is None) == (arguments.log is None):
        arguments.usage_error("give a COMMAND, or --log")
    if arguments.command is None:
        if arguments.log < 1:
            arguments.usage_error("--log takes a number above 0")
        print(latest(root, arguments.log))
        return 0
    settings = load_settings(root, approve=arguments.approve)
    shell = for_commands(Shell(str(Path.cwd()), dict(os.environ)), settings)
    command = RunCommand(arguments.command, may_sandbox=True)
    decision = Policy(root, settings.policy, settings.approve or "ask", drafted=settings.approve == "draft").on_command(
        command, shell
    )
    print(f"{decision.verdict}\n{visible(decision.why)}")
    return 0
