"""The window's own dialogs: the palette, the history, themes, names and help."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from app.settings import user_file
from app.terminal import history as commands
from app.ui.dialogs.confirm import AskLine
from app.ui.dialogs.help import Help
from app.ui.dialogs.pick import Choice, Pick
from app.ui.window import actions, block_actions, pane_actions, themes
from app.ui.window.labels import shortened_path

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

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


async def help_screen(window: "WtermApp") -> None:
    keys = window.settings.keys
    sections: dict[str, Sequence[tuple[str, str]]] = {
        "wterm takes two keys, and your programs get all the rest": (
            (keys.agent, "To the agent and back, but not in a full-screen program"),
            (keys.leader, "The menu of all below; twice, it reaches the program"),
        )
    }
    for name, group in actions.GROUPS.items():
        sections[f"{name}: {keys.leader}, then"] = [
            (one.shown_key or " ".join(one.runs), one.title) for one in group if one.key
        ]
    sections |= {"While browsing": _BROWSING, "Mouse": _MOUSE}
    sections["More"] = [
        ("?", "In the agent panel: its keys and commands"),
        ("settings", shortened_path(str(user_file()))),
        ("wterm doctor", "What works here, and how to mend the rest"),
    ]
    await Help("Help", sections).ask(window)


async def palette(window: "WtermApp") -> None:
    leader = window.settings.keys.leader
    choices = [
        Choice(action.runs[action.key], action.title, action.key and f"{leader} {action.key}")
        for group in actions.GROUPS.values()
        for action in group
        if not action.shown_key
    ]
    choices += [
        Choice(pane_actions.go_to_tab(number - 1), f"Go to tab: {tab.title}", f"{leader} {number}")
        for number, tab in enumerate(window.workspace.tabs[:9], 1)
    ]
    if run := await Pick("Commands", choices).ask(window):
        window.perform(run)


async def history(window: "WtermApp") -> None:
    shells = [pane.shell for pane in window.workspace.panes if pane.shell]
    here = [commands.entry_of(block) for shell in shells for block in shell.blocks.all]
    choices = [
        Choice(
            entry.command,
            entry.command,
            shortened_path(entry.cwd) + f"  ✗ {entry.exit_status}" * bool(entry.exit_status),
        )
        for entry in commands.newest_first(await asyncio.to_thread(commands.recorded) + here)
    ]
    if command := await Pick("History of all panes", choices).ask(window):
        block_actions.place_on_line(window, command)


async def choose_theme(window: "WtermApp") -> None:
    if name := await Pick("Theme", [Choice(name, name) for name in themes.NAMES]).ask(window):
        window.preferences.use_theme(name)
        window.status_line.flash(f'To keep it, set theme = "{name}" under [terminal].')


async def rename_tab(window: "WtermApp") -> None:
    tab = window.workspace.tab
    if (name := await AskLine("Name this tab", value=tab.name).ask(window)) is not None:
        tab.name = name
        window.workspace.on_change()


async def rename_pane(window: "WtermApp") -> None:
    pane = window.workspace.pane
    if (name := await AskLine("Name this pane", value=pane.name).ask(window)) is not None:
        pane.name = name
        window.workspace.on_change()
