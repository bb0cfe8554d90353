"""The window's own dialogs: the palette, the history, themes, names and help. Their widgets load on first use."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from textual.app import App

from app.settings import user_file
from app.terminal import history as commands
from app.terminal.workspace import Pane, Tab, Workspace
from app.ui.common.choice import Choice, Value
from app.ui.common.preload import preload
from app.ui.window import themes
from app.ui.window.labels import shortened_path
from app.ui.window.menu import Menu
from app.ui.window.runner import Run
from app.ui.window_settings import WindowSettings

_BROWSING = (
    ("↑↓←→ h j k l", "Move; also w b e, 0 $, g G, the page keys, ctrl+u and d"),
    ("[ ]", "Previous and next block"),
    ("o c r a f", "Copy its output or command; run again; attach; fix"),
    ("v V y", "Select cells or lines; copy"),
    ("/ n N", "Find; older and newer match"),
    ("q esc", "Leave"),
)
_MOUSE = (
    ("drag", "Select and copy; click twice for a word, thrice a line"),
    ("click", "Open a URL or file:line; with ctrl or alt, any file name"),
    ("middle click", "Paste what was last copied"),
    ("drag a divider", "Resize panes or the panel"),
)


class WindowDialogs:
    def __init__(
        self, app: App[Any], settings: WindowSettings, workspace: Workspace, menu: Menu, perform: Callable[[Run], None]
    ) -> None:
        self._app, self._settings, self._workspace, self._menu, self._perform = app, settings, workspace, menu, perform

    async def help_screen(self) -> None:
        keys = self._settings.values.keys
        sections: dict[str, Sequence[tuple[str, str]]] = {
            "wterm takes two keys, and your programs get all the rest": (
                (keys.agent, "To the agent and back, but not in a full-screen program"),
                (keys.leader, "The menu of all below; twice, it reaches the program"),
            )
        }
        for name, group in self._menu.groups.items():
            sections[f"{name}: {keys.leader}, then"] = [
                (one.shown_key or " ".join(one.runs), one.title) for one in group if one.key
            ]
        sections |= {"While browsing": _BROWSING, "Mouse": _MOUSE}
        sections["More"] = [
            ("?", "In the agent panel: its keys and commands"),
            ("settings", shortened_path(str(user_file()))),
            ("wterm doctor", "What works here, and how to fix the rest"),
        ]
        await preload("app.ui.dialogs.help")
        from app.ui.dialogs.help import Help

        await Help("Help", sections).ask(self._app)

    async def palette(self, go_to_tab: Callable[[int], None]) -> None:
        leader = self._settings.values.keys.leader
        choices = [
            Choice(action.runs[action.key], action.title, action.key and f"{leader} {action.key}")
            for group in self._menu.groups.values()
            for action in group
            if not action.shown_key
        ]
        choices += [
            Choice(partial(go_to_tab, number - 1), f"Go to tab: {tab.title}", f"{leader} {number}")
            for number, tab in enumerate(self._workspace.tabs[:9], 1)
        ]
        if run := await self._pick("Commands", choices):
            self._perform(run)

    async def history(self, place_on_line: Callable[[str], None]) -> None:
        shells = [pane.shell for pane in self._workspace.panes if pane.shell]
        here = [commands.entry_of(block) for shell in shells for block in shell.blocks.all]
        choices = [
            Choice(
                entry.command,
                entry.command,
                shortened_path(entry.cwd) + f"  ✗ {entry.exit_status}" * bool(entry.exit_status),
            )
            for entry in commands.newest_first(await asyncio.to_thread(commands.recorded) + here)
        ]
        if command := await self._pick("History of all panes", choices):
            place_on_line(command)

    async def choose_theme(self, use: Callable[[str], None]) -> None:
        if name := await self._pick("Theme", [Choice(name, name) for name in themes.NAMES]):
            use(name)

    async def rename_tab(self) -> None:
        await self._rename("Name this tab", self._workspace.tab)

    async def rename_pane(self) -> None:
        await self._rename("Name this pane", self._workspace.pane)

    async def _rename(self, heading: str, named: Tab | Pane) -> None:
        await preload("app.ui.dialogs.confirm")
        from app.ui.dialogs.confirm import AskLine

        if (name := await AskLine(heading, value=named.name).ask(self._app)) is not None:
            named.name = name
            self._workspace.on_change()

    async def _pick(self, heading: str, choices: Sequence[Choice[Value]]) -> Value | None:
        await preload("app.ui.dialogs.pick")
        from app.ui.dialogs.pick import Pick

        return await Pick(heading, choices).ask(self._app)
