"""Commands that choose the model, the modes and the agent."""

import asyncio
import os
from importlib import import_module
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agent.protocol.modes import MODES
from app.settings import imposed_server, load_settings, user_file
from app.ui.common.format import from_home
from app.ui.dialogs.pick import Choice, Pick
from app.ui.panel.commands.base import command
from common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel


@command("model")
async def model(panel: "AgentPanel", name: str) -> None:
    """Choose the model: /model [NAME]"""
    if name or not panel.choosing_model.locked():  # Enter may be pressed again while the picker is on its way
        async with panel.choosing_model:
            await _choose_model(panel, name)


async def load_model_picker() -> None:
    await asyncio.to_thread(import_module, "app.ui.panel.model_picker")  # with an HTTP client


async def _choose_model(panel: "AgentPanel", name: str) -> None:
    await load_model_picker()
    from agent.model.names import locate
    from agent.model.providers import save_choice
    from app.ui.panel.model_picker import pick_model

    session = panel.session
    settings = await asyncio.to_thread(load_settings, session.root)
    if name:
        chosen = await asyncio.to_thread(locate, settings, name)
    elif picked := await pick_model(panel.app, panel.desk.shell().env, settings):
        chosen = picked
    else:
        return
    doubted, panel.doubted_model = panel.doubted_model, chosen.model if chosen.doubt else ""
    if chosen.doubt and chosen.model != doubted:
        raise WtermError(f"{chosen.doubt} The model stays as it was. Name it again to use it all the same.")
    if (imposed := await asyncio.to_thread(imposed_server, session.root)) and imposed != chosen.api_base:
        raise WtermError(f"WTERM_API_BASE or this project's settings would send it to {imposed}. Unset that first.")
    await asyncio.to_thread(save_choice, user_file(), chosen.model, chosen.api_base, settings.model)
    await panel.notice_new_keys()
    await session.configure(model=chosen.model)
    server = (await asyncio.to_thread(load_settings, session.root)).with_model(chosen.model).api_base
    overruled = " WTERM_MODEL overrules it at the next launch." if os.environ.get("WTERM_MODEL") else ""
    session.tell(f"The model is now {chosen.model}{server and f', at {server}'}.{overruled}")


@command("mode")
async def mode(panel: "AgentPanel", name: str) -> None:
    """Choose what runs without asking"""
    modes = list(MODES)
    chosen = next((one for one in modes if one == name.lower()), None)
    if name and not chosen:
        raise WtermError(f"There is no mode {name!r}. The modes are {', '.join(modes)}.")
    choices = [Choice(one, one, MODES[one]) for one in modes]
    start = modes.index(panel.session.state.mode)
    if chosen := chosen or await Pick("What runs without asking?", choices, start=start).ask(panel.app):
        await panel.session.configure(mode=chosen)


@command("plan")
async def plan(panel: "AgentPanel", prompt: str) -> None:
    """Plan mode, in which nothing is written: on or off"""
    await panel.session.configure(planning=bool(prompt) or not panel.session.state.planning)
    if prompt:
        panel.submit(prompt)


@command("agent")
async def agent(panel: "AgentPanel", name: str) -> None:
    """Host another ACP agent, or wterm's own"""
    session = panel.session
    known = (await asyncio.to_thread(load_settings, session.root)).agents
    session.settings = replace(session.settings, agents=known)
    if not known and not session.name:
        raise WtermError(f'Name another agent in {from_home(user_file())} first:\n[agents.NAME]\ncommand = ["PROGRAM"]')
    choices = [Choice("wterm", "wterm", "Our own, under our policy and undo")]
    choices += [Choice(other, other, " ".join(one.command)) for other, one in known.items()]
    if name and name not in (*known, "wterm"):
        raise WtermError(f"There is no agent {name!r}. There are: {', '.join(one.value for one in choices)}.")
    chosen = name or await Pick("Which agent?", choices).ask(panel.app)
    if chosen and await panel.may_end("Leave this conversation?"):
        await session.switch_agent(chosen if chosen in known else "")
