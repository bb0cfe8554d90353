"""A window's tabs and splits as plain data, and back."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct

from agent.protocol.terminals import Block
from app.terminal.layout import Node, Split
from app.terminal.shell import ShellProgram
from app.terminal.workspace import Pane, Workspace
from common.text import encodable


class SavedPane(Struct, tag="pane"):
    cwd: str
    name: str = ""
    active: bool = False
    blocks: tuple[Block, ...] = ()
    number: int = 0  # of its shell in the holder


class SavedSplit(Struct, tag="split"):
    side_by_side: bool
    first: "SavedPane | SavedSplit"
    second: "SavedPane | SavedSplit"
    share: Annotated[float, Meta(ge=0, le=1)]


class SavedTab(Struct):
    root: SavedPane | SavedSplit
    name: str = ""
    active: bool = False
    zoomed: bool = False


def save_tabs(
    workspace: Workspace, blocks_of: Callable[[ShellProgram], tuple[Block, ...]] = lambda shell: ()
) -> list[SavedTab]:
    """Without the panes that only show one of the agent's programs."""

    def saved(node: Node[Pane], active: Pane) -> SavedPane | SavedSplit | None:
        if isinstance(node, Split):
            first, second = saved(node.first, active), saved(node.second, active)
            return SavedSplit(node.side_by_side, first, second, node.share) if first and second else first or second
        if not (shell := node.shell):
            return None
        return SavedPane(encodable(shell.cwd), node.name, node is active, blocks_of(shell), shell.held.number)

    roots = [(tab, saved(tab.root, tab.active)) for tab in workspace.tabs]
    return [SavedTab(root, tab.name, tab is workspace.tab, tab.zoomed) for tab, root in roots if root]


def restore_tabs(workspace: Workspace, tabs: list[SavedTab], pane_for: Callable[[SavedPane], Pane | None]) -> None:
    """Adds them. Where there is no pane to be had, its neighbour takes the room."""
    active: list[Pane] = []

    def restored(node: SavedPane | SavedSplit) -> Node[Pane] | None:
        if isinstance(node, SavedSplit):
            first, second = restored(node.first), restored(node.second)
            return Split(node.side_by_side, first, second, node.share) if first and second else first or second
        if pane := pane_for(node):
            pane.name = node.name
            active.extend([pane] * node.active)
        return pane

    in_front = None
    for saved_tab in tabs:
        if root := restored(saved_tab.root):
            tab = workspace.add_tab(root, saved_tab.name)
            tab.active, tab.zoomed = (active.pop(), saved_tab.zoomed) if active else (tab.active, False)
            in_front = tab if saved_tab.active else in_front
    if workspace.tabs:
        workspace.focus((in_front or workspace.tab).active)
