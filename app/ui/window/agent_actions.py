"""The window's conversation and the panel that draws it. Both are loaded when they are first wanted."""

import asyncio
import gc
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agent.protocol.terminals import Keys
from app.session.session import TerminalSession
from app.ui.common.preload import preload
from app.ui.conversation.pane import BoundPane
from app.ui.services import AgentServices
from app.ui.views import Views
from app.ui.window.screen import MainScreen

if TYPE_CHECKING:
    from app.ui.conversation.controller import ConversationController


class AgentActions:
    def __init__(
        self,
        screen: MainScreen,
        pane: BoundPane,
        session: TerminalSession,
        services: AgentServices,
        views: Callable[[], Views],
    ) -> None:
        self.controller: ConversationController | None = None
        self._screen, self._sidebar = screen, screen.sidebar
        self._pane, self._services, self._views = pane, services, views
        self._session, self._attended = session, True
        self._opening = asyncio.Lock()
        if saved := session.state.panel:  # its room is kept from the start, so that no program is resized
            self._sidebar.display, self._sidebar.zoomed, self._sidebar.share = saved.shown, saved.zoomed, saved.share

    @property
    def running(self) -> list[str]:
        """What closing the window would end."""
        return self.controller.session.running if self.controller else []

    @property
    def waiting(self) -> list[str]:
        return ["a request that needs you"] if self.controller and self.controller.requests.waiting else []

    async def open(self, *, focus: bool = True) -> "ConversationController":
        """Without `focus`, a panel that is hidden stays so."""
        async with self._opening:
            controller = self.controller or await self._load(show=focus)
        if focus:
            self._show(True)
            self._screen.focus_sidebar()
        return controller

    @property
    def to_reopen(self) -> bool:
        """Whether an earlier window of this session was showing the panel."""
        return not self.controller and bool(self._session.state.panel and self._session.state.panel.shown)

    async def reopen(self) -> None:
        saved = self._session.state.panel
        await self.open(focus=bool(saved and saved.has_keyboard))

    def attend(self, attended: bool) -> None:
        self._attended = attended
        if self.controller:
            self.controller.attend(attended)

    def note_state(self) -> None:
        """For the next window, should this one die."""
        if (controller := self.controller) and self._sidebar.focus_target:
            saved, bar = controller.session.save(controller.editor.with_pastes), self._sidebar
            self._session.state.panel = replace(
                saved, shown=bar.display, has_keyboard=bar.has_keyboard, zoomed=bar.zoomed, share=bar.share
            )
            self._session.changed()

    async def attach(self, label: str, text: str) -> None:
        (await self.open()).attach(label, text)

    async def submit(self, prompt: str) -> None:
        (await self.open()).submit(prompt)

    async def review_draft(self, root: Path, draft: str) -> None:
        """That of a program which has just ended in a pane."""
        controller = await self.open()
        controller.spawn(controller.drafts.review(root, draft))

    async def switch(self) -> None:
        """To the agent, or back to the shell."""
        if self._sidebar.has_keyboard:
            self._screen.focus_terminal()
        else:
            self._screen.app.clear_notifications()  # they would cover its prompt
            await self.open()

    async def toggle(self) -> None:
        if self._sidebar.display:
            self._screen.focus_terminal()
            self._show(False)
        else:
            await self.open()

    async def describe(self) -> None:
        controller = await self.open(focus=False)
        await preload("app.ui.panel.describe")
        from app.ui.panel.describe import describe_command

        if command := await describe_command(self._screen.app, controller):
            self._screen.focus_terminal()
            self._pane.send(Keys(paste=command))

    def project_changed(self) -> None:
        if self.controller:
            self.controller.project_changed()

    def menu_toggled(self, shown: bool) -> None:
        if self.controller:
            self.controller.requests.pause(shown)

    async def discard(self) -> None:
        """Drop a panel that has failed, and its conversation, which may be why. The next `open` makes new ones."""
        controller, self.controller, self._sidebar.focus_target = self.controller, None, None
        self._session.state.panel = None
        self._screen.focus_terminal()
        self._screen.status_line.agent = ""
        self._show(False)
        await self._sidebar.remove_children("AgentPanel")
        if controller:
            await controller.aclose()

    async def aclose(self) -> None:
        if self.controller:
            await self.controller.aclose()

    async def _load(self, show: bool) -> "ConversationController":
        self._screen.status_line.flash("Opening the agent…")
        await preload("app.ui.panel.panel")
        await preload("app.ui.panel.dialogs")
        from app.ui.conversation.controller import ConversationController
        from app.ui.panel.dialogs import PanelDialogs
        from app.ui.panel.panel import AgentPanel

        gc.freeze()  # as at the start
        self._show(show or self._sidebar.display)
        pane, sidebar = self._pane, self._sidebar
        dialogs = PanelDialogs(sidebar.app, self._views(), lambda: pane.settings.keys.agent, lambda: sidebar.size.width)
        controller = self.controller = ConversationController(pane, dialogs, self._services)
        controller.requests.attended, controller.on_progress = self._attended, self.note_state
        if saved := self._session.state.panel:
            controller.session.restore(saved)
            controller.editor.replace(saved.prompt)
        await sidebar.mount(panel := AgentPanel(controller))
        sidebar.focus_target = panel.prompt
        controller.start()
        self._screen.status_line.flash("")
        return controller

    def _show(self, shown: bool) -> None:
        self._sidebar.display = shown
        self._screen.lay_out()
