"""`wterm [DIR]`: the terminal."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from agent.protocol.modes import MODES
from app.cli.main import COMMANDS
from common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.services import AgentServices

_WITHOUT_START_UP_FILES = {"bash": ["--noprofile", "--norc"], "zsh": ["-f"], "fish": ["--no-config"]}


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
    folder = arguments.directory or _here()
    if not (os.isatty(0) and os.isatty(1)) or os.environ.get("TERM") == "dumb":
        raise WtermError("The terminal needs a terminal to run in. In a script or a pipe, use `wterm ask`.")
    import asyncio

    from app.ui.launch import run_window
    from app.ui.window_settings import WindowSettings

    _refuse_to_nest()
    settings = WindowSettings(folder, {"model": arguments.model, "approve": arguments.approve})
    resuming = "" if arguments.resume is None else f"/resume {arguments.resume}"
    return asyncio.run(run_window(settings, _load_services, "/continue" if arguments.latest else resuming))


def _load_services() -> "AgentServices":
    """The window calls this in a thread, once its shell is showing."""
    from app.cli.window_services import agent_services

    return agent_services()


def _named_folder(name: str) -> Path:
    if os.path.isdir(name):  # noqa: PTH112 - this one never raises
        return Path(name).resolve()
    from difflib import get_close_matches

    guess = "".join(f" Did you mean `wterm {close}`?" for close in get_close_matches(name.lower(), COMMANDS, 1))
    raise argparse.ArgumentTypeError(f"{name!r} is neither a folder nor a command.{guess or ' See wterm --help.'}")


def _here() -> Path:
    try:
        here, named = Path.cwd(), Path(os.environ.get("PWD", ""))
    except FileNotFoundError:
        return Path.home()
    return named if named.is_absolute() and named.resolve() == here else here  # keep the links that led here


def _refuse_to_nest() -> None:
    """A start-up file that runs wterm would otherwise do so for ever. A window opened from a pane is free to."""
    from app.terminal.settings import TerminalSettings
    from app.terminal.startup import WINDOW_VARIABLE, users_shell

    if not (window := os.environ.get(WINDOW_VARIABLE)):
        return
    import psutil

    try:
        if str(psutil.Process(os.getsid(0)).ppid()) != window:
            return
    except psutil.Error:
        return
    advice = f'In a start-up file, write: [ -z "${WINDOW_VARIABLE}" ] && exec wterm'
    if os.getsid(0) != os.getpid():
        raise WtermError(f"This shell is already inside wterm. {advice}")
    # `exec wterm` has taken the pane's shell away, so put one back.
    print(f"wterm: already inside wterm, so this shell skips its start-up files. {advice}", file=sys.stderr, flush=True)
    import signal

    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    shell = users_shell(TerminalSettings())
    os.execv(shell, [shell, *_WITHOUT_START_UP_FILES.get(Path(shell).name, [])])
