"""The Textual application: it holds the window's parts, and knows who has the keyboard."""

import asyncio
import inspect
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from textual.app import App, ComposeResult
from textual.containers import Container
from textual.message import Message
from textual.screen import Screen

from app.settings import Settings
from app.terminal.blocks import ShellBlock
from app.terminal.ghostty.encoder import encode_paste
from app.terminal.layout import Box
from app.terminal.links import Link
from app.terminal.workspace import Pane, Workspace
from app.ui.launch import Launch
from app.ui.terminal.view import TerminalView
from app.ui.tty.first_pane import FirstPane
from app.ui.tty.own_keys import OwnKeys
from app.ui.tty.passthrough import modes_of
from app.ui.tty.terminal import HostTerminal, Modes
from app.ui.window.actions import Run, switch_to_agent
from app.ui.window.audience import Audience
from app.ui.window.containment import Containment
from app.ui.window.deck import Deck
from app.ui.window.desk import EditorScreen, WindowDesk
from app.ui.window.driver import HostDriver
from app.ui.window.memory import Memory
from app.ui.window.menu import Menu
from app.ui.window.outside import Outside
from app.ui.window.pane_actions import quit_window
from app.ui.window.preferences import Preferences
from app.ui.window.project import Project
from app.ui.window.router import Router
from app.ui.window.side import Side
from app.ui.window.status_line import StatusLine
from app.ui.window.tab_bar import TabBar
from common.errors import WtermError
from common.text import visible

_CHROME_SECONDS = 0.1  # how soon the bars follow what the panes do
_MOST_HOLD_SECONDS = 15.0
_STOP_SECONDS = 3.0


class MainScreen(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""

    def compose(self) -> ComposeResult:
        window = cast(WtermApp, self.app)
        yield window.tab_bar
        yield Container(window.deck, window.side, id="middle")
        yield window.status_line
        yield window.menu

    async def _dispatch_message(self, message: Message) -> None:
        try:
            await super()._dispatch_message(message)
        except Exception as error:  # Textual would stop serving this screen
            self.app._handle_exception(error)


class WtermApp(App[None], inherit_bindings=False):
    CSS_PATH = "window.tcss"
    ENABLE_COMMAND_PALETTE = False

    workspace: Workspace
    preferences: Preferences
    memory: Memory
    deck: Deck
    side: Side

    def __init__(self, launch: Launch, host: HostTerminal, workspace: Workspace, first: FirstPane) -> None:
        super().__init__(driver_class=HostDriver, ansi_color=True)
        self.launch, self.host, self.workspace, self._first = launch, host, workspace, first
        self.preferences = Preferences(self)
        self.outside, self.containment = Outside(host), Containment(self)
        self.desk, self.project, self.memory, self.router = WindowDesk(self), Project(self), Memory(self), Router(self)
        self._chrome_timer: asyncio.TimerHandle | None = None
        self._active = workspace.pane
        self._told_of_focus: TerminalView | None = None
        self._actions: set[asyncio.Task[None]] = set()

    @property
    def settings(self) -> Settings:
        return self.launch.settings

    @property
    def keys(self) -> OwnKeys:
        return self.launch.keys

    def get_default_screen(self) -> Screen[None]:
        self.tab_bar, self.deck, self.side = TabBar(self), Deck(self), Side(self)
        self.status_line, self.menu, self.main = StatusLine(self), Menu(self), MainScreen(id="_default")
        return self.main

    async def run_until(self, signalled: "asyncio.Future[int]") -> None:
        """Run until the last shell ends or a signal comes."""
        asyncio.get_running_loop().set_exception_handler(self.containment.loop_error)
        running, emptied = asyncio.create_task(self.run_async()), asyncio.create_task(self.workspace.emptied.wait())
        try:
            endings: list[asyncio.Future[Any]] = [running, emptied, signalled]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if running.done():
                running.result()
                raise WtermError("The window failed. Its tabs will be offered at the next launch.")
        finally:
            self.workspace.on_change, self.workspace.stays_open = lambda: None, lambda: False
            self.memory.close(in_good_order=emptied.done())
            with self._context(), suppress(TimeoutError):
                async with asyncio.timeout(_STOP_SECONDS):
                    await self.project.aclose()
                    if self.is_running and self.side.panel:
                        await self.side.panel.stop_agent()
            self.exit()
            await asyncio.wait([running], timeout=_STOP_SECONDS)

    def on_mount(self) -> None:
        workspace, host = self.workspace, self.host
        describe_host, describe_host_to_all = workspace.on_pane, host.on_answers

        def welcome(pane: Pane) -> None:
            describe_host(pane)
            pane.program.audience = Audience(self, pane)

        def host_answered() -> None:
            describe_host_to_all()
            self.call_later(self.preferences.use_theme)

        workspace.on_pane, workspace.on_block, workspace.on_change = welcome, self._block_ended, self.arrange
        host.on_answers, workspace.stays_open = host_answered, self._ask_before_quitting
        for pane in workspace.panes:
            welcome(pane)
        self.preferences.use_theme()
        asyncio.get_running_loop().add_signal_handler(signal.SIGWINCH, cast(HostDriver, self._driver).send_size)
        self.arrange()
        self.call_after_refresh(self._take_over)

    async def _take_over(self) -> None:
        self._first.stop()
        if self.workspace.emptied.is_set():
            return
        self.deck.active_view.paint()
        self.preferences.show_problems()
        if self.launch.resume:
            self.perform(self._resume)
        self.host.on_input = self.router.take
        self.router.take(self._first.for_the_window)
        cast(HostDriver, self._driver).send_size()
        await self.memory.look_for_lost_window()
        self._update_chrome()

    async def _resume(self, _: "WtermApp") -> None:
        (await self.desk.panel()).resume(self.launch.conversation)
        self.side.take_focus()

    def _ask_before_quitting(self) -> bool:
        if at_work := bool(self.side.panel and self.side.panel.running):
            self.perform(quit_window)
        return at_work

    def on_resize(self) -> None:
        self.call_later(self.arrange)

    def on_descendant_focus(self) -> None:
        if self.side.has_keyboard:
            self.router.set_mode(None)
        self.draw("")
        self.note_output()

    @property
    def in_front(self) -> bool:
        """Whether the panes are, with no dialog over them."""
        return len(self._screen_stack) == 1

    @property
    def keyboard_view(self) -> TerminalView | None:
        """The one whose program gets the keys. None while the panel or a dialog does."""
        if not self.in_front:
            top = self._screen_stack[-1] if self._screen_stack else None
            return top.view if isinstance(top, EditorScreen) else None
        return None if self.side.has_keyboard else self.deck.views.get(self.workspace.pane)

    def uncovered(self, view: TerminalView) -> bool:
        on_top = view.parent is self.deck if self.in_front else view is self.keyboard_view
        return on_top and not (self.menu.display or self._notifications or self._batch_count)

    def draw(self, frame: str) -> None:
        """Send a frame, then put the cursor and the input modes as whoever has the keyboard needs them."""
        view = self.keyboard_view
        if view:
            self.host.draw(frame, None if self.menu.display else view.host_cursor)
            self.host.set_modes(modes_of(view.program, self.preferences.mouse))
        else:
            self.host.set_modes(Modes(mouse=1003 * self.preferences.mouse, kitty_flags=1))
            self.host.draw(frame, None, self.cursor_position)
        if (view := view if self.host.focused else None) is not self._told_of_focus:
            for told, report in ((self._told_of_focus, b"\x1b[O"), (view, b"\x1b[I")):
                if told and told.program.screen.mode(1004):
                    told.program.write(report)
            self._told_of_focus = view

    def arrange(self) -> None:
        if self.workspace.emptied.is_set():
            return
        with self._context():
            width, height = self.size
            self.tab_bar.display = len(self.workspace.tabs) > 1
            self.side.styles.width = taken = self.side.columns(width)
            self.deck.display = taken < width
            # Keys meant for one of the agent's programs, perhaps a password, must not run in the user's shell.
            handed_back = self._active.closed.is_set() and not self._active.shell and not self.side.has_keyboard
            self._active = self.workspace.pane
            self.deck.arrange_panes(Box(0, 0, width - taken or width, max(height - 1 - self.tab_bar.display, 1)))
            if self.router.mode and self.router.mode.view is not self.deck.active_view:
                self.router.set_mode(None)
            if handed_back and self.side.panel:
                self.perform(switch_to_agent)
            if not self.side.has_keyboard:
                self.main.set_focus(self.deck.active_view, scroll_visible=False)
            self.memory.changed(layout=True)
            self._update_chrome()

    def focus_pane(self, pane: Pane) -> None:
        self.side.give_way()
        self.main.set_focus(None)
        self.workspace.focus(pane)

    def clicked(self, view: TerminalView) -> None:
        self.router.set_mode(None)
        for pane in self.workspace.panes:
            if self.deck.views.get(pane) is view and view is not self.keyboard_view:
                self.focus_pane(pane)

    def note_output(self) -> None:
        """Something may have changed that the bars show."""
        if not self._chrome_timer:
            self._chrome_timer = asyncio.get_running_loop().call_later(_CHROME_SECONDS, self._update_chrome)

    def _update_chrome(self) -> None:
        self._chrome_timer = None
        if self.workspace.emptied.is_set() or not self.workspace.tabs or self._exit:
            return
        with self._context():
            self.project.follow()
            self.memory.changed()
            self.status_line.update()
            self.tab_bar.update()
            self.deck.update_titles()
            self.side.divider.set_class(self.side.has_keyboard, "-active")
            pane = self.workspace.pane
            self.outside.describe(pane.program.screen.title or f"{pane.title} – wterm", self.workspace.last_shell.cwd)

    def _block_ended(self, pane: Pane, block: ShellBlock) -> None:
        self.memory.block_ended(block)
        self.project.stale = True
        if isinstance(audience := pane.program.audience, Audience):
            self.call_later(audience.block_ended, block)

    def perform(self, run: Run) -> None:
        """Run an action. Keys wait until it is over, or has put a dialog up."""
        release = self.router.hold()

        async def act() -> None:
            try:
                self.project.follow()
                if inspect.isawaitable(outcome := run(self)):
                    await outcome
            except Exception as error:
                self.containment.report(error)

        async def supervise() -> None:
            screens = self.screen_stack
            self._actions.add(task := asyncio.create_task(act()))
            task.add_done_callback(self._actions.discard)
            with suppress(TimeoutError):
                async with asyncio.timeout(_MOST_HOLD_SECONDS):
                    while not task.done() and (self.screen in screens or not self.screen.is_mounted):
                        await asyncio.wait([task], timeout=0.005)
            self.note_output()
            if not self.call_later(release):  # after any change of focus that the action asked for
                release()

        self.call_later(lambda: self.run_worker(supervise()) and None)  # after the keys that Textual still has

    def open_link(self, link: Link) -> None:
        if isinstance(path := link.target, Path):
            self.perform(lambda _: self.desk.edit_file(path, link.line))
        elif self.outside.open_url(path):
            self.status_line.flash(f"Opening {path}")
        else:
            self.copy_to_clipboard(path)
            self.status_line.flash(f"No browser here, so it was copied: {path}")

    def paste_copied(self, view: TerminalView) -> None:
        if self.clipboard:
            view.type(encode_paste(view.program.screen, self.clipboard.encode(errors="replace")))

    def warn(self, message: str, seconds: float = 10) -> None:
        self.notify(visible(message), severity="error", timeout=seconds, markup=False)

    def copy_to_clipboard(self, text: str) -> None:
        self._clipboard = text
        self.outside.copy(text)

    def bell(self) -> None:
        self.outside.ring()

    def _handle_exception(self, error: Exception) -> None:
        self.containment.contain(error)

    async def _dispatch_message(self, message: Message) -> None:
        try:
            await super()._dispatch_message(message)
        except Exception as error:  # Textual would end the application
            self._handle_exception(error)
