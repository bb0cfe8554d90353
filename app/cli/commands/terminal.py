"""`wterm [DIR]`: the terminal, in a new session."""

import argparse
import os

from agent.protocol.modes import MODES
from app.cli.main import COMMANDS
from app.cli.outer_terminal import start_session


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directory", nargs="?", type=_named_folder, metavar="DIR", help="where the shell starts (default: here)"
    )
    parser.add_argument("--model", help="the agent's model, as litellm names it")
    parser.add_argument("--approve", choices=MODES, help="what the agent may do without asking")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--continue", dest="latest", action="store_true", help="open this project's last conversation")
    earlier.add_argument("--resume", metavar="ID", help="open that conversation")


def run(arguments: argparse.Namespace) -> int:
    flags = {"model": arguments.model, "approve": arguments.approve}
    resuming = "" if arguments.resume is None else f"/resume {arguments.resume}"
    return start_session(arguments.directory, flags, "/continue" if arguments.latest else resuming)


def _named_folder(name: str) -> str:
    if os.path.isdir(name):  # noqa: PTH112 - this one never raises
        return os.path.realpath(name)
    from difflib import get_close_matches

    guess = "".join(f" Did you mean `wterm {close}`?" for close in get_close_matches(name.lower(), COMMANDS, 1))
    raise argparse.ArgumentTypeError(f"{name!r} is neither a folder nor a command.{guess or ' See wterm --help.'}")
