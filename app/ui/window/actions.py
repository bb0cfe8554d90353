"""Every action, once. The menu, the palette and the help are all made from this table."""

from functools import partial

from app.ui.views import Views
from app.ui.window.agent_actions import AgentActions
from app.ui.window.block_actions import BlockActions
from app.ui.window.dialogs import WindowDialogs
from app.ui.window.menu import ActionGroups, MenuAction
from app.ui.window.overview import Overview
from app.ui.window.pane_actions import PaneActions
from app.ui.window.preferences import Preferences
from app.ui.window.runner import Run
from app.ui.window.session_actions import SessionActions
from app.ui.window.text_actions import TextActions

_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


def _action(keys: str, label: str, title: str, run: Run) -> MenuAction:
    return MenuAction(label, title, dict.fromkeys(keys.split() or [""], run))


def action_groups(
    panes: PaneActions,
    blocks: BlockActions,
    text: TextActions,
    agent: AgentActions,
    overview: Overview,
    views: Views,
    dialogs: WindowDialogs,
    preferences: Preferences,
    sessions: SessionActions,
) -> ActionGroups:
    focus = {name: partial(panes.focus_towards, way) for name, way in _DIRECTIONS.items()}
    resize = {
        f"{held}+{name}": partial(panes.resize_towards, way)
        for held in ("shift", "ctrl")
        for name, way in _DIRECTIONS.items()
    }
    tabs = {str(number): partial(panes.go_to_tab, number - 1) for number in range(1, 10)}
    widths = {"<": partial(panes.widen_panel, 4), ">": partial(panes.widen_panel, -4)}
    return {
        "Panes": (
            _action("| % v", "split right", "Split the pane to the right", partial(panes.split, True)),
            _action('- "', "split down", "Split the pane downwards", partial(panes.split, False)),
            MenuAction("focus", "Focus the pane in that direction", focus, "←→"),
            MenuAction("resize", "Resize the pane (shift or ctrl, and an arrow)", resize, "⇧←→", repeats=True),
            _action("o tab", "", "Focus the next pane", panes.next_pane),
            _action("z", "zoom", "Zoom the pane or the panel, or go back", panes.zoom),
            _action(".", "rename", "Rename the pane", dialogs.rename_pane),
            _action("x", "close", "Close the pane", panes.close_pane),
        ),
        "Tabs": (
            _action("c t", "new tab", "New tab in this directory", panes.new_tab),
            _action("n", "next", "Next tab", partial(panes.step_tab, 1)),
            _action("p", "previous", "Previous tab", partial(panes.step_tab, -1)),
            MenuAction("go to", "Go to that tab", tabs, "1-9"),
            _action(",", "rename", "Rename the tab", dialogs.rename_tab),
            _action("&", "close", "Close the tab", panes.close_tab),
        ),
        "Blocks": (
            _action("b", "browse", "Jump between blocks, to copy, rerun or attach one", text.browse_blocks),
            _action("f", "fix failure", "Ask the agent to fix the last failure", blocks.fix),
            _action("a", "attach", "Attach the last block, or the selection, to the agent", blocks.attach),
            _action("y", "copy output", "Copy the last command's output", blocks.copy_output),
            _action("Y", "copy command", "Copy the last command", blocks.copy_command),
            _action("r", "run again", "Run the last command again", blocks.run_again),
        ),
        "Text": (
            _action("[", "scroll, select", "Scroll back, select and copy by keyboard", text.browse),
            _action("pageup", "", "Scroll back a page", text.page_up),
            _action("/", "find", "Find in the scrollback", partial(text.browse, searching=True)),
            _action("]", "paste", "Paste what was last copied", text.paste),
            _action("u", "open link", "Open a URL or file:line in view", text.choose_link),
            _action(
                "h ctrl+r",
                "history",
                "Search the command history of all panes",
                partial(dialogs.history, blocks.place_on_line),
            ),
        ),
        "Agent": (
            _action("g", "panel", "Show or hide the agent panel", agent.toggle),
            _action("k", "new task", "Start a task in the background, in a tab of its own", agent.task),
            _action("l", "list agents", "List every agent and its commands", overview.show),
            _action("j", "next waiting", "Go to the next agent that needs you", overview.go_to_next),
            MenuAction("", "Widen or narrow the panel", widths, "< >", repeats=True),
            _action("d", "describe", "Describe a command in words", agent.describe),
            _action("i", "review draft", "Review a draft", partial(agent.submit, "/drafts")),
            _action("", "", "New conversation", partial(agent.submit, "/new")),
            _action("", "", "Resume a conversation", partial(agent.submit, "/resume")),
            _action("", "", "Undo the last turn or rewrite", partial(agent.submit, "/undo")),
            _action("", "", "Have the agent review the changes", partial(agent.submit, "/review")),
            _action("", "", "Plan mode on or off", partial(agent.submit, "/plan")),
            _action("", "", "Choose the model", partial(agent.submit, "/model")),
            _action("", "", "Choose what the agent may do unasked", partial(agent.submit, "/mode")),
        ),
        "Code": (
            _action("s", "search", "Search the code", views.search),
            _action("S", "rewrite", "Structural search and rewrite", views.structural),
            _action("e", "review changes", "Review the working tree's changes", views.review),
            _action("w", "documents", "Documents and artifacts", views.documents),
        ),
        "Window": (
            _action("space :", "palette", "Command palette", partial(dialogs.palette, panes.go_to_tab)),
            _action("?", "help", "Help: every key", dialogs.help_screen),
            _action("m", "mouse on/off", "Switch mouse capture on or off", preferences.toggle_mouse),
            _action("T", "", "Choose a theme", partial(dialogs.choose_theme, preferences.try_theme)),
            _action("ctrl+l", "", "Redraw the screen", panes.redraw),
            _action("D", "detach", "Detach, and leave everything running", sessions.detach),
            _action("A", "sessions", "Go to another session, or start one", sessions.pick),
            _action("$", "", "Rename the session", sessions.rename),
            _action("R", "", "Restore the tabs of the session that ended last", sessions.restore),
            _action("q", "quit", "Quit wterm", sessions.quit),
        ),
    }
