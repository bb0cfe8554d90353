"""Which lines are the window's slash commands, and how one is run."""

import re
from collections.abc import Awaitable, Callable, Mapping
from difflib import get_close_matches

from app.ui.conversation.dialogs import Dialogs
from app.ui.conversation.session import AgentSession
from common.errors import WtermError

# By name. A command takes the rest of its line, and its docstring is its description.
CommandTable = dict[str, Callable[[str], Awaitable[None]]]

# Another ACP agent keeps its own conversations and options, and may have commands of these names.
_OURS_ALONE = {"resume", "continue", "fork", "export", "model", "mode", "effort", "plan", "go", "rules"}
_LEADING = ("new", "resume", "draft", "undo", "review", "plan", "model")  # what a menu shows before it is scrolled


class SlashCommands:
    def __init__(
        self, session: AgentSession, dialogs: Dialogs, table: CommandTable, for_now: Callable[[], CommandTable]
    ) -> None:
        self._table, self._for_now = table | {"help": self._help}, for_now
        self._session, self._dialogs = session, dialogs

    @property
    def table(self) -> CommandTable:
        return self._table | self._for_now()

    def handles(self, line: str) -> bool:
        name, session = line.split()[0][1:].lower() if line.startswith("/") else "", self._session
        theirs = session.foreign and name in _OURS_ALONE and any(one.name == name for one in session.state.commands)
        return name in self.table and not theirs

    async def run(self, line: str) -> None:
        word, *rest = line.split(maxsplit=1)
        name = word[1:].lower()
        if self._session.foreign and name in _OURS_ALONE:
            raise WtermError(f"/{name} is for wterm's own agent. /agent wterm goes back to it.")
        await self.table[name]("".join(rest).strip())

    def described(self) -> Mapping[str, str]:
        """Every command that can be typed now, the agent's too."""
        hidden = _OURS_ALONE if self._session.foreign else ()
        ours = {name: function.__doc__ or "" for name, function in self.table.items() if name not in hidden}
        every = ours | {one.name: one.description for one in self._session.state.commands if one.name not in ours}
        return {name: every[name] for name in (*_LEADING, *sorted(every)) if name in every}

    def doubt_about(self, line: str) -> str:
        """Why this looks like a mistyped command, which the model would take for a task. `/api is slow` does not."""
        typed, known = re.match(r"/([\w-]+)(\s|$)", line), [name.lower() for name in self.described()]
        if not typed or not self._session.state.commands or typed[1].lower() in known:
            return ""
        if near := get_close_matches(typed[1].lower(), known, 1, 0.75):
            return f"There is no /{typed[1]}. Did you mean /{near[0]}?"
        return "" if typed[2] else f"There is no /{typed[1]}."

    async def _help(self, _: str) -> None:
        """Every key and command"""
        await self._dialogs.show_help(self.described())
