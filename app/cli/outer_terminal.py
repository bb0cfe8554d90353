"""What must hold before a command takes over the terminal that it runs in."""

import os
import sys

from app.terminal.variables import PID_VARIABLE
from common.errors import WtermError

_WITHOUT_START_UP_FILES = {"bash": ["--noprofile", "--norc"], "zsh": ["-f"], "fish": ["--no-config"]}


def require_terminal() -> None:
    if not (os.isatty(0) and os.isatty(1)) or os.environ.get("TERM") == "dumb":
        raise WtermError("The terminal needs a terminal to run in. In a script or a pipe, use `wterm ask`.")
    if holder := os.environ.get(PID_VARIABLE):
        _refuse_to_nest(holder)


def current_folder() -> str:
    from pathlib import Path

    try:
        here, named = Path.cwd(), Path(os.environ.get("PWD", ""))
    except FileNotFoundError:
        return str(Path.home())
    return str(named if named.is_absolute() and named.resolve() == here else here)  # keep the links that led here


def _refuse_to_nest(holder: str) -> None:
    """A start-up file that runs wterm would otherwise do so for ever. A window opened from a pane is free to."""
    import signal

    import psutil

    from app.terminal.settings import TerminalSettings
    from app.terminal.startup import users_shell

    try:
        if str(psutil.Process(os.getsid(0)).ppid()) != holder:
            return
    except psutil.Error:
        return
    advice = f'In a start-up file, write: [ -z "${PID_VARIABLE}" ] && exec wterm'
    if os.getsid(0) != os.getpid():
        raise WtermError(f"This shell is already inside wterm. The menu has the other sessions. {advice}")
    # `exec wterm` has taken the pane's shell away, so put one back.
    print(f"wterm: already inside wterm, so this shell skips its start-up files. {advice}", file=sys.stderr, flush=True)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    shell = users_shell(TerminalSettings())
    os.execv(shell, [shell, *_WITHOUT_START_UP_FILES.get(os.path.basename(shell), [])])  # noqa: PTH119
