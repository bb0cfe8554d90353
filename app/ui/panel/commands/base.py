"""Which lines are the panel's commands, and how one is declared and run."""

import re
from collections.abc import Callable, Coroutine
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from app.ui.dialogs.help import Help
from app.ui.panel.help import KEYS
from common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel

Run = Callable[["AgentPanel", str], Coroutine[Any, Any, None]]

COMMANDS: dict[str, Run] = {}
# Another ACP agent keeps its own conversations and options, and may have commands of these names.
_OURS_ALONE = {"resume", "continue", "fork", "export", "model", "mode", "plan", "rules"}
_LEADING = ("new", "resume", "undo", "review", "plan", "model")  # what a menu shows before it is scrolled


def is_the_panels(panel: "AgentPanel", line: str) -> bool:
    name = line.split()[0][1:].lower() if line.startswith("/") else ""
    theirs = (
        panel.session.foreign and name in _OURS_ALONE and any(one.name == name for one in panel.session.state.commands)
    )
    return name in COMMANDS and not theirs


async def run(panel: "AgentPanel", line: str) -> None:
    word, *rest = line.split(maxsplit=1)
    name = word[1:].lower()
    if panel.session.foreign and name in _OURS_ALONE:
        raise WtermError(f"/{name} is for wterm's own agent. /agent wterm goes back to it.")
    await COMMANDS[name](panel, "".join(rest).strip())


def described(panel: "AgentPanel") -> dict[str, str]:
    """Every command that can be typed now, the agent's too."""
    hidden = _OURS_ALONE if panel.session.foreign else ()
    ours = {name: function.__doc__ or "" for name, function in COMMANDS.items() if name not in hidden}
    every = ours | {one.name: one.description for one in panel.session.state.commands if one.name not in ours}
    return {name: every[name] for name in (*_LEADING, *sorted(every)) if name in every}


def doubt_about(panel: "AgentPanel", line: str) -> str:
    """Why this looks like a mistyped command, which the model would take for a task. `/api is slow` does not."""
    typed, known = re.match(r"/([\w-]+)(\s|$)", line), [name.lower() for name in described(panel)]
    if not typed or not panel.session.state.commands or typed[1].lower() in known:
        return ""
    if near := get_close_matches(typed[1].lower(), known, 1, 0.75):
        return f"There is no /{typed[1]}. Did you mean /{near[0]}?"
    return "" if typed[2] else f"There is no /{typed[1]}."


def command(name: str) -> Callable[[Run], Run]:
    return lambda function: COMMANDS.setdefault(name, function)


@command("help")
async def show_help(panel: "AgentPanel", _: str) -> None:
    """Every key and command"""
    listed = [(f"/{name}", description) for name, description in described(panel).items()]
    await Help("The agent panel", {**KEYS, "Commands": listed}).ask(panel.app)
