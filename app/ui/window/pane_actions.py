"""Actions on panes and tabs."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from app.terminal import layout
from app.terminal.layout import Direction
from app.terminal.workspace import Pane
from app.ui.terminal.modes import Browsing, ChoosingLink
from common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.window.app import WtermApp

Act = Callable[["WtermApp"], None]


def new_tab(window: "WtermApp") -> None:
    window.workspace.add_tab(window.workspace.new_shell())
    window.desk.focus_terminal()


def go_to_tab(index: int) -> Act:
    def run(window: "WtermApp") -> None:
        if index >= len(window.workspace.tabs):
            raise WtermError(f"There is no tab {index + 1}.")
        window.focus_pane(window.workspace.tabs[index].active)

    return run


def step_tab(step: int) -> Act:
    def run(window: "WtermApp") -> None:
        tabs = window.workspace.tabs
        window.focus_pane(tabs[(tabs.index(window.workspace.tab) + step) % len(tabs)].active)

    return run


def next_pane(window: "WtermApp") -> None:
    panes = window.workspace.tab.panes
    window.focus_pane(panes[(panes.index(window.workspace.pane) + 1) % len(panes)])


def focus_towards(direction: Direction) -> Act:
    def run(window: "WtermApp") -> None:
        workspace = window.workspace
        if window.side.has_keyboard:
            window.desk.focus_terminal()
        elif pane := layout.neighbour(workspace.tab.root, workspace.area, workspace.pane, direction):
            window.focus_pane(pane)
        elif direction == (1, 0) and window.side.display:
            window.side.take_focus()

    return run


def resize_towards(direction: Direction) -> Act:
    def run(window: "WtermApp") -> None:
        workspace = window.workspace
        if window.side.has_keyboard:
            window.side.widen(-4 * direction[0])
        else:
            layout.nudge(workspace.tab.root, workspace.area, workspace.pane, (direction[0] * 2, direction[1]))
            workspace.on_change()

    return run


def zoom(window: "WtermApp") -> None:
    if window.side.has_keyboard:
        window.side.zoomed = not window.side.zoomed
    else:
        tab = window.workspace.tab
        tab.zoomed = not tab.zoomed and len(tab.panes) > 1
    window.workspace.on_change()


async def _may_close(window: "WtermApp", panes: list[Pane], question: str) -> bool:
    running = [job for pane in panes if pane.shell for job in pane.shell.jobs()]
    last = not any(pane.shell for pane in window.workspace.panes if pane not in panes)
    if last and window.side.panel:
        running += window.side.panel.running
    from app.ui.dialogs.confirm import may_end

    return await may_end(window, question, running, "close anyway")


async def _close(window: "WtermApp", panes: list[Pane], question: str) -> None:
    if await _may_close(window, panes, question):
        for pane in panes:
            window.workspace.close(pane)


async def close_pane(window: "WtermApp") -> None:
    if window.side.has_keyboard:
        await window.side.toggle()
    else:
        await _close(window, [window.workspace.pane], "Close this pane?")


async def close_tab(window: "WtermApp") -> None:
    await _close(window, window.workspace.tab.panes, "Close this tab?")


async def quit_window(window: "WtermApp") -> None:
    await _close(window, window.workspace.panes, "Quit wterm?")


def browse(window: "WtermApp", *, searching: bool = False) -> Browsing:
    window.desk.focus_terminal()
    window.router.set_mode(None)
    window.router.set_mode(mode := Browsing(window.deck.active_view, searching=searching))
    return mode


def find(window: "WtermApp") -> None:
    browse(window, searching=True)


def page_up(window: "WtermApp") -> None:
    mode = browse(window)
    mode.browser.page(-1)
    mode.view.paint()


def browse_blocks(window: "WtermApp") -> None:
    mode = browse(window)
    mode.by_blocks = True
    mode.browser.by_block(forward=False)
    mode.view.paint()


def choose_link(window: "WtermApp") -> None:
    window.desk.focus_terminal()
    if isinstance(window.router.mode, ChoosingLink):
        window.router.set_mode(None)
    window.router.set_mode(ChoosingLink(window.deck.active_view))
