"""The slash commands that need the screen. All others are the agent's, and are sent to it as prompts."""

import asyncio
import os
import re
from collections.abc import Callable, Coroutine
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from agent.conversations import store
from agent.policy.settings import MODES
from agent.prompts import read_image
from app.settings import load_settings, user_file
from app.ui.common.wording import count, from_home
from app.ui.dialogs.pick import Choice, Pick
from app.ui.panel import images
from app.ui.panel.child_view import ChildView
from app.ui.panel.chrome import child_state
from app.ui.panel.conversation_list import ConversationList, export
from app.ui.panel.help import PanelHelp
from app.ui.panel.items import Answer
from app.ui.panel.markdown import code_blocks
from index.common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel

Run = Callable[["AgentPanel", str], Coroutine[Any, Any, None]]

_COMMANDS: dict[str, Run] = {}
# Another ACP agent keeps its own conversations and options, and may have commands of these names.
_OURS_ALONE = {"resume", "continue", "fork", "export", "model", "mode", "plan", "rules"}
_LEADING = ("new", "resume", "undo", "review", "plan", "model")  # what a menu shows before it is scrolled


def is_the_panels(panel: "AgentPanel", line: str) -> bool:
    name = line.split()[0][1:].lower() if line.startswith("/") else ""
    theirs = (
        panel.session.foreign and name in _OURS_ALONE and any(one.name == name for one in panel.session.state.commands)
    )
    return name in _COMMANDS and not theirs


async def run(panel: "AgentPanel", line: str) -> None:
    word, *rest = line.split(maxsplit=1)
    name = word[1:].lower()
    if panel.session.foreign and name in _OURS_ALONE:
        raise WtermError(f"/{name} is for wterm's own agent. /agent wterm goes back to it.")
    await _COMMANDS[name](panel, "".join(rest).strip())


def described(panel: "AgentPanel") -> dict[str, str]:
    """Every command that can be typed now, the agent's too."""
    hidden = _OURS_ALONE if panel.session.foreign else ()
    ours = {name: function.__doc__ or "" for name, function in _COMMANDS.items() if name not in hidden}
    every = ours | {one.name: one.description for one in panel.session.state.commands if one.name not in ours}
    return {name: every[name] for name in _LEADING if name in every} | every


def doubt_about(panel: "AgentPanel", line: str) -> str:
    """Why this looks like a mistyped command, which the model would take for a task. `/api is slow` does not."""
    typed, known = re.match(r"/([\w-]+)(\s|$)", line), [name.lower() for name in described(panel)]
    if not typed or not panel.session.state.commands or typed[1].lower() in known:
        return ""
    if near := get_close_matches(typed[1].lower(), known, 1, 0.75):
        return f"There is no /{typed[1]}. Did you mean /{near[0]}?"
    return "" if typed[2] else f"There is no /{typed[1]}."


def _command(name: str) -> Callable[[Run], Run]:
    return lambda function: _COMMANDS.setdefault(name, function)


async def open_conversation(panel: "AgentPanel", root: Path, conversation: str | None = None) -> None:
    session = panel.session
    if root != session.root:
        # Leave that was given for one project does not carry over to another.
        there = await asyncio.to_thread(load_settings, root)
        session.state = replace(session.state, mode=min(session.state.mode, there.approve, key=list(MODES).index))
    await session.open(root, conversation)


@_command("new")
async def new(panel: "AgentPanel", prompt: str) -> None:
    """Start a new conversation"""
    await open_conversation(panel, panel.session.root)
    if prompt:
        panel.submit(prompt)


@_command("resume")
async def resume(panel: "AgentPanel", wanted: str) -> None:
    """Search, resume, fork, export or delete conversations"""
    session = panel.session
    if wanted:
        chosen: store.Summary | None = await asyncio.to_thread(store.find, wanted)
    else:
        listing = ConversationList(session.root, session.state.conversation, panel.folder)
        chosen = await listing.ask(panel.app)
        if not chosen and session.state.conversation in listing.deleted:
            await open_conversation(panel, session.root)
    if chosen and chosen.id != session.state.conversation:
        await open_conversation(panel, Path(chosen.root), chosen.id)


@_command("continue")
async def resume_newest(panel: "AgentPanel", _: str) -> None:
    """Resume this project's newest conversation"""
    found = await asyncio.to_thread(store.search, panel.session.root)
    if not found:
        return panel.session.tell("This project has no conversation yet.")
    return await open_conversation(panel, panel.session.root, found[0].id)


async def _stored(panel: "AgentPanel") -> str:
    conversation = panel.session.state.conversation
    if not any(one.id == conversation for one in await asyncio.to_thread(store.search, panel.session.root)):
        raise WtermError("Nothing has been said in this conversation yet.")
    return conversation


@_command("fork")
async def fork(panel: "AgentPanel", _: str) -> None:
    """Go on in a copy of this conversation"""
    await open_conversation(panel, panel.session.root, await asyncio.to_thread(store.fork, await _stored(panel)))
    panel.session.tell("This is now a copy. /resume has the original.")


@_command("export")
async def export_this(panel: "AgentPanel", place: str) -> None:
    """Write this conversation as Markdown: /export [PATH]"""
    path = await asyncio.to_thread(export, await _stored(panel), images.named_path(place, panel.folder))
    panel.session.tell(f"Exported to {from_home(path)}")


@_command("switch")
async def switch(panel: "AgentPanel", _: str) -> None:
    """Start a conversation in the active pane's project"""
    if panel.desk.root == panel.session.root:
        return panel.session.tell("The active pane is in this conversation's project.")
    return await open_conversation(panel, panel.desk.root)


@_command("model")
async def model(panel: "AgentPanel", name: str) -> None:
    """Choose the model: /model [NAME]"""
    if name or not panel.choosing_model.locked():  # Enter may be pressed again while the picker is on its way
        async with panel.choosing_model:
            await _choose_model(panel, name)


async def load_model_picker() -> None:
    await asyncio.to_thread(import_module, "app.ui.panel.model_picker")  # with an HTTP client


async def _choose_model(panel: "AgentPanel", name: str) -> None:
    await load_model_picker()
    from agent.model.providers import save_choice
    from app.ui.panel.model_picker import Chosen, pick_model

    session = panel.session
    saved = await asyncio.to_thread(load_settings)
    if name:
        chosen: Chosen | None = Chosen(name, saved.with_model(name).api_base)
    else:
        chosen = await pick_model(panel.app, panel.desk.shell().env, saved.api_base)
    if not chosen:
        return
    await asyncio.to_thread(save_choice, user_file(), *chosen)
    if panel.shell_keys.items() - panel.keys_given.items() and not session.busy:
        await session.stop()  # a key was exported in the pane since it started
    await session.configure(model=chosen.model)
    overruled = " WTERM_MODEL overrules it at the next launch." if os.environ.get("WTERM_MODEL") else ""
    session.tell(f"The model is now {chosen.model}.{overruled}")


@_command("mode")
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


@_command("plan")
async def plan(panel: "AgentPanel", prompt: str) -> None:
    """Plan mode, in which nothing is written: on or off"""
    await panel.session.configure(planning=bool(prompt) or not panel.session.state.planning)
    if prompt:
        panel.submit(prompt)


@_command("image")
async def image(panel: "AgentPanel", place: str) -> None:
    """Attach an image: /image PATH, or the clipboard's"""
    if place:
        path = images.named_path(place, panel.folder)
        panel.draft.add(path.name, await asyncio.to_thread(read_image, path))
    else:
        panel.draft.add("image from the clipboard", await asyncio.to_thread(images.clipboard_image))


@_command("copy")
async def copy(panel: "AgentPanel", _: str) -> None:
    """Copy a code block from the last answers"""
    chosen = panel.view.chosen
    answers = [item.text for item in panel.session.transcript.items[-200:] if isinstance(item, Answer)]
    if isinstance(chosen, Answer):
        answers = [chosen.text]
    if not answers:
        raise WtermError("There is no answer to copy from.")
    blocks = next(filter(None, map(code_blocks, reversed(answers))), [("", answers[-1])])
    choices = [
        Choice(code, code.strip().partition("\n")[0], f"{language} {count(len(code.splitlines()), 'line')}".strip())
        for language, code in blocks
    ]
    if code := blocks[0][1] if len(blocks) == 1 else await Pick("Copy which?", choices).ask(panel.app):
        panel.desk.copy(code)


@_command("take")
async def take(panel: "AgentPanel", _: str) -> None:
    """Take the keyboard of a running command, in a pane"""
    terminals = panel.terminals
    choices = [Choice(handle, title) for handle, title in reversed(terminals.running.items())]
    if not choices:
        raise WtermError("No command of the agent's is running.")
    if handle := choices[0].value if len(choices) == 1 else await Pick("Which command?", choices).ask(panel.app):
        await terminals.take_keyboard(handle)


@_command("children")
async def children(panel: "AgentPanel", name: str) -> None:
    """The tree of child agents, and their transcripts"""
    family = {"/".join(path): (path, child) for path, child in panel.session.transcript.family() if path}
    if not family:
        raise WtermError("This conversation has no child agents.")
    choices = []
    for key, (path, child) in family.items():
        mark, doing = child_state(child)
        choices.append(Choice(key, f"{'  ' * (len(path) - 1)}{mark.plain}{path[-1]}", doing))
    if chosen := name if name in family else await Pick("Child agents", choices).ask(panel.app):
        await ChildView(chosen, family[chosen][1], panel.desk.copy).ask(panel.app)


@_command("rules")
async def rules(panel: "AgentPanel", _: str) -> None:
    """The rule files in force"""
    files = "\n".join(map(from_home, panel.session.state.rules))
    panel.session.tell(f"Rules in force:\n{files}" if files else "No rules are in force. /init proposes an AGENTS.md.")


@_command("history")
async def history(panel: "AgentPanel", _: str) -> None:
    """Search earlier prompts"""
    earlier = dict.fromkeys(reversed(panel.prompt.editor.history.get_strings()))
    if text := await Pick("Earlier prompts", [Choice(text, text) for text in earlier]).ask(panel.app):
        panel.prompt.replace(text)


@_command("agent")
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
    if chosen := name or await Pick("Which agent?", choices).ask(panel.app):
        await session.switch_agent(chosen if chosen in known else "")


@_command("help")
async def show_help(panel: "AgentPanel", _: str) -> None:
    """Every key and command"""
    await PanelHelp(described(panel)).ask(panel.app)
