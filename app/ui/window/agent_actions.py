"""The window's conversation and the panel that draws it. Both are loaded when they are first wanted."""

import asyncio
import gc
from collections.abc import Callable
from typing import TYPE_CHECKING

from agent.protocol.terminals import Keys
from app.ui.common.loading import preload
from app.ui.conversation.pane import BoundPane
from app.ui.services import AgentServices
from app.ui.views import Views
from app.ui.window.screen import MainScreen

if TYPE_CHECKING:
    from app.ui.conversation.controller import ConversationController


class AgentActions:
    def __init__(
        self, screen: MainScreen, pane: BoundPane, services: AgentServices, views: Callable[[], Views]
    ) -> None:
        self.controller: ConversationController | None = None
        self._screen, self._sidebar = screen, screen.sidebar
        self._pane, self._services, self._views = pane, services, views
        self._opening = asyncio.Lock()

    @property
    def running(self) -> list[str]:
        """What closing the window would end."""
        return self.controller.session.running if self.controller else []

    async def open(self, *, focus: bool = True) -> "ConversationController":
        """Without `focus`, a panel that is hidden stays so."""
        async with self._opening:
            controller = self.controller or await self._load(show=focus)
        if focus:
            self._show(True)
            self._screen.focus_sidebar()
        return controller

    async def attach(self, label: str, text: str) -> None:
        (await self.open()).attach(label, text)

    async def submit(self, prompt: str) -> None:
        (await self.open()).submit(prompt)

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
        self._show(show)
        pane, sidebar = self._pane, self._sidebar
        dialogs = PanelDialogs(sidebar.app, self._views(), lambda: pane.settings.keys.agent, lambda: sidebar.size.width)
        controller = self.controller = ConversationController(pane, dialogs, self._services)
        await sidebar.mount(panel := AgentPanel(controller))
        sidebar.focus_target = panel.prompt
        controller.start()
        self._screen.status_line.flash("")
        return controller

    def _show(self, shown: bool) -> None:
        self._sidebar.display = shown
        self._screen.lay_out()
