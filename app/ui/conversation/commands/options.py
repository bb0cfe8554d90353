"""Commands that choose the model, the modes and the agent."""

import asyncio
import os
from collections.abc import Callable

from msgspec.structs import replace

from agent.protocol.modes import MODES
from app.settings import imposed_server, load_settings, user_file
from app.ui.common.choice import Choice
from app.ui.common.format import from_home
from app.ui.conversation.commands.dispatch import CommandTable
from app.ui.conversation.dialogs import Dialogs
from app.ui.conversation.pane import BoundPane
from app.ui.conversation.session import AgentSession
from app.ui.services import Models
from common.errors import WtermError

EFFORTS = {
    "default": "The model's own",
    "none": "No reasoning, where the model allows that",
    "low": "The quickest and cheapest",
    "medium": "",
    "high": "",
    "xhigh": "Only some models have this",
}


class OptionCommands:
    def __init__(
        self,
        session: AgentSession,
        pane: BoundPane,
        dialogs: Dialogs,
        load_models: Callable[[], Models],
        submit: Callable[[str], None],
    ) -> None:
        self._session, self._pane, self._dialogs = session, pane, dialogs
        self._load_models, self._submit = load_models, submit
        self._choosing_model = asyncio.Lock()
        self._doubted_model = ""
        commands = self.model, self.mode, self.effort, self.plan, self.go, self.agent
        self.table: CommandTable = {command.__name__: command for command in commands}

    async def offer_restart_for_keys(self) -> None:
        """A provider's key that was exported since the agent started reaches it only by a new start."""
        session, question = self._session, "Restart the agent, to give it the key that you exported?"
        if session.lacks_keys and not session.busy and await self._dialogs.may_end(question, session.running):
            await session.stop()

    async def model(self, name: str) -> None:
        """Choose the model: /model [NAME]"""
        if name or not self._choosing_model.locked():  # Enter may be pressed again while the picker is on its way
            async with self._choosing_model:
                await self._choose_model(name)

    async def _choose_model(self, name: str) -> None:
        session, models = self._session, await asyncio.to_thread(self._load_models)
        settings = await asyncio.to_thread(load_settings, session.root)
        if name:
            chosen = await asyncio.to_thread(models.locate, settings, name)
        elif picked := await self._dialogs.pick_model(models, self._pane.shell().env, settings):
            chosen = picked
        else:
            return
        doubted, self._doubted_model = self._doubted_model, chosen.model if chosen.doubt else ""
        if chosen.doubt and chosen.model != doubted:
            raise WtermError(f"{chosen.doubt} The model stays as it was. Name it again to use it all the same.")
        if (imposed := await asyncio.to_thread(imposed_server, session.root)) and imposed != chosen.api_base:
            raise WtermError(f"WTERM_API_BASE or this project's settings would send it to {imposed}. Unset that first.")
        await asyncio.to_thread(models.save_choice, user_file(), chosen.model, chosen.api_base, settings.model)
        await self.offer_restart_for_keys()
        await session.configure(model=chosen.model)
        server = (await asyncio.to_thread(load_settings, session.root)).with_model(chosen.model).api_base
        overruled = " WTERM_MODEL overrules it at the next launch." if os.environ.get("WTERM_MODEL") else ""
        session.tell(f"The model is now {chosen.model}{server and f', at {server}'}.{overruled}")

    async def mode(self, name: str) -> None:
        """Choose what runs without asking"""
        modes = list(MODES)
        chosen = next((one for one in modes if one == name.lower()), None)
        if name and not chosen:
            raise WtermError(f"There is no mode {name!r}. The modes are {', '.join(modes)}.")
        choices = [Choice(one, one, MODES[one]) for one in modes]
        start = modes.index(self._session.state.mode)
        if chosen := chosen or await self._dialogs.pick("What runs without asking?", choices, start):
            await self._session.configure(mode=chosen)

    async def change_mode(self) -> bool:
        """Whether the user chose another."""
        before = self._session.state.mode
        try:
            await self.mode("")
        except WtermError as error:
            self._session.tell(str(error), "warning")
        return self._session.state.mode != before

    async def effort(self, level: str) -> None:
        """How hard the model thinks in this conversation: /effort [LEVEL]"""
        levels, now = list(EFFORTS), self._session.state.reasoning or "default"
        if level and level.lower() not in levels:
            raise WtermError(f"There is no effort {level!r}. There are: {', '.join(levels)}.")
        choices = [Choice(one, one, meaning) for one, meaning in EFFORTS.items()]
        start = levels.index(now) if now in levels else 0
        if chosen := level.lower() or await self._dialogs.pick("Reasoning effort", choices, start):
            await self._session.configure(reasoning=chosen.removeprefix("default"))

    async def go(self, words: str) -> None:
        """Approve the plan: end plan mode, and have the agent carry it out"""
        if not self._session.state.planning:
            raise WtermError("There is no plan to approve. /plan starts one.")
        await self._session.configure(planning=False)
        self._submit(f"I approve the plan. Carry it out. {words}".strip())

    async def plan(self, prompt: str) -> None:
        """Plan mode, in which nothing is written: on or off"""
        await self._session.configure(planning=bool(prompt) or not self._session.state.planning)
        if prompt:
            self._submit(prompt)

    async def agent(self, name: str) -> None:
        """Use another ACP agent, or wterm's own"""
        session = self._session
        known = (await asyncio.to_thread(load_settings, session.root)).agents
        session.settings = replace(session.settings, agents=known)
        if not known and not session.name:
            example = '[agents.NAME]\ncommand = ["PROGRAM"]'
            raise WtermError(f"Name another agent in {from_home(user_file())} first:\n{example}")
        choices = [Choice("wterm", "wterm", "Our own, under our policy and undo")]
        choices += [Choice(other, other, " ".join(one.command)) for other, one in known.items()]
        if name and name not in (*known, "wterm"):
            raise WtermError(f"There is no agent {name!r}. There are: {', '.join(one.value for one in choices)}.")
        chosen = name or await self._dialogs.pick("Which agent?", choices)
        if chosen and await self._dialogs.may_end("Leave this conversation?", session.running):
            await session.switch_agent(chosen if chosen in known else "")
