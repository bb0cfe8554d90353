"""Every action, once. The menu, the palette and the help are all made from this table."""

import asyncio
import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.ui.window import block_actions, pane_actions

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

Run = Callable[["WtermApp"], object]  # what it returns is awaited, if it can be


@dataclass(frozen=True)
class Action:
    label: str  # in the menu; empty for one that only the palette and the help show
    title: str
    runs: Mapping[str, Run]  # by the key that follows the leader
    shown_key: str = ""  # for a family of keys, which the palette leaves out
    repeats: bool = False

    @property
    def key(self) -> str:
        return self.shown_key or next(iter(self.runs))


def _action(keys: str, label: str, title: str, run: Run, repeats: bool = False) -> Action:
    return Action(label, title, dict.fromkeys(keys.split() or [""], run), repeats=repeats)


def late(module: str, function: str = "open_view", *, on_desk: bool = True) -> Run:
    """An action whose code is loaded when first used, and off the loop."""

    async def run(window: "WtermApp") -> None:
        loaded = await asyncio.to_thread(importlib.import_module, f"app.ui.{module}")
        await getattr(loaded, function)(window.desk if on_desk else window)

    return run


def _dialog(function: str) -> Run:
    return late("window.dialogs", function, on_desk=False)


def _slash(command: str) -> Run:
    async def run(window: "WtermApp") -> None:
        panel = await window.desk.panel()
        window.side.take_focus()
        panel.submit(command)

    return run


async def switch_to_agent(window: "WtermApp") -> None:
    if window.side.has_keyboard:
        window.desk.focus_terminal()
    else:
        window.clear_notifications()  # they would cover its prompt
        await window.desk.panel()
        window.side.take_focus()


_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_FOCUS = {name: pane_actions.focus_towards(way) for name, way in _DIRECTIONS.items()}
_RESIZE = {
    f"{held}+{name}": pane_actions.resize_towards(way)
    for held in ("shift", "ctrl")
    for name, way in _DIRECTIONS.items()
}
_TABS = {str(number): pane_actions.go_to_tab(number - 1) for number in range(1, 10)}
_WIDTHS: dict[str, Run] = {"<": lambda window: window.side.widen(4), ">": lambda window: window.side.widen(-4)}

GROUPS: dict[str, tuple[Action, ...]] = {
    "Panes": (
        _action("| % v", "split right", "Split the pane to the right", lambda window: window.workspace.split(True)),
        _action('- "', "split down", "Split the pane downwards", lambda window: window.workspace.split(False)),
        Action("focus", "Focus the pane in that direction", _FOCUS, "←→"),
        Action("resize", "Resize the pane (shift or ctrl, and an arrow)", _RESIZE, "⇧←→", repeats=True),
        _action("o tab", "", "Focus the next pane", pane_actions.next_pane),
        _action("z", "zoom", "Zoom the pane or the panel, or go back", pane_actions.zoom),
        _action(".", "rename", "Rename the pane", _dialog("rename_pane")),
        _action("x", "close", "Close the pane", pane_actions.close_pane),
    ),
    "Tabs": (
        _action("c t", "new tab", "New tab in this directory", pane_actions.new_tab),
        _action("n", "next", "Next tab", pane_actions.step_tab(1)),
        _action("p", "previous", "Previous tab", pane_actions.step_tab(-1)),
        Action("go to", "Go to that tab", _TABS, "1-9"),
        _action(",", "rename", "Rename the tab", _dialog("rename_tab")),
        _action("&", "close", "Close the tab", pane_actions.close_tab),
    ),
    "Blocks": (
        _action("b", "browse", "Jump between blocks, to copy, rerun or attach one", pane_actions.browse_blocks),
        _action("f", "fix failure", "Ask the agent to fix the last failure", block_actions.fix),
        _action("a", "attach", "Attach the last block, or the selection, to the agent", block_actions.attach),
        _action("y", "copy output", "Copy the last command's output", block_actions.copy_output),
        _action("Y", "copy command", "Copy the last command", block_actions.copy_command),
        _action("r", "run again", "Run the last command again", block_actions.run_again),
    ),
    "Text": (
        _action("[", "scroll, select", "Scroll back, select and copy by keyboard", pane_actions.browse),
        _action("pageup", "", "Scroll back a page", pane_actions.page_up),
        _action("/", "find", "Find in the scrollback", pane_actions.find),
        _action(
            "]", "paste", "Paste what was last copied", lambda window: window.paste_copied(window.deck.active_view)
        ),
        _action("u", "open link", "Open a URL or file:line in view", pane_actions.choose_link),
        _action("h ctrl+r", "history", "Search the command history of all panes", _dialog("history")),
    ),
    "Agent": (
        _action("g", "panel", "Show or hide the agent panel", lambda window: window.side.toggle()),
        Action("panel width", "Widen or narrow the panel", _WIDTHS, "< >", repeats=True),
        _action("d", "describe", "Describe a command in words", late("panel.describe")),
        _action("", "", "New conversation", _slash("/new")),
        _action("", "", "Resume a conversation", _slash("/resume")),
        _action("", "", "Undo the last turn or rewrite", _slash("/undo")),
        _action("", "", "Have the agent review the changes", _slash("/review")),
        _action("", "", "Plan mode on or off", _slash("/plan")),
        _action("", "", "Choose the model", _slash("/model")),
        _action("", "", "Choose what the agent may do unasked", _slash("/mode")),
    ),
    "Code": (
        _action("s", "search", "Search the code", late("search.view")),
        _action("S", "rewrite", "Structural search and rewrite", late("structural.view")),
        _action("e", "review changes", "Review the working tree's changes", late("review.view")),
        _action("w", "documents", "Documents and artifacts", late("documents.view")),
    ),
    "Window": (
        _action("space :", "palette", "Command palette", _dialog("palette")),
        _action("?", "help", "Help: every key", _dialog("help_screen")),
        _action(
            "m", "mouse on/off", "Switch mouse capture on or off", lambda window: window.preferences.toggle_mouse()
        ),
        _action("T", "", "Choose a theme", _dialog("choose_theme")),
        _action("R", "", "Restore the window that was lost", lambda window: window.memory.restore()),
        _action("ctrl+l", "", "Redraw the screen", lambda window: window.screen.refresh()),
        _action("q", "quit", "Quit wterm", pane_actions.quit_window),
    ),
}
_BY_KEY = {key: action for group in GROUPS.values() for action in group for key in action.runs if key}


def for_key(key: str) -> Action | None:
    return _BY_KEY.get(key)
