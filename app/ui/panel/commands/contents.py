"""Commands on what the panel holds: the next prompt, the answers, running commands and child agents."""

import asyncio
from typing import TYPE_CHECKING

from agent.protocol.prompts import read_image
from app.ui.common.format import count, from_home
from app.ui.dialogs.pick import Choice, Pick
from app.ui.panel import images
from app.ui.panel.child_view import ChildView
from app.ui.panel.commands.base import command
from app.ui.panel.items import Answer
from app.ui.panel.markdown import code_blocks
from app.ui.panel.progress import child_state
from common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel


@command("image")
async def image(panel: "AgentPanel", place: str) -> None:
    """Attach an image: /image PATH, or the clipboard's"""
    if place:
        path = images.named_path(place, panel.folder)
        panel.draft.add(path.name, await asyncio.to_thread(read_image, path))
    else:
        panel.draft.add("image from the clipboard", await asyncio.to_thread(images.clipboard_image))


@command("copy")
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


@command("take")
async def take(panel: "AgentPanel", _: str) -> None:
    """Take the keyboard of a running command, in a pane"""
    terminals = panel.terminals
    choices = [Choice(handle, title) for handle, title in reversed(terminals.running.items())]
    if not choices:
        raise WtermError("No command of the agent's is running.")
    if handle := choices[0].value if len(choices) == 1 else await Pick("Which command?", choices).ask(panel.app):
        await terminals.take_keyboard(handle)


@command("children")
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
        await ChildView(chosen, family[chosen][1], panel).ask(panel.app)


@command("rules")
async def rules(panel: "AgentPanel", _: str) -> None:
    """The rule files in force"""
    files = "\n".join(map(from_home, panel.session.state.rules))
    panel.session.tell(f"Rules in force:\n{files}" if files else "No rules are in force. /init proposes an AGENTS.md.")


@command("history")
async def history(panel: "AgentPanel", _: str) -> None:
    """Search earlier prompts"""
    earlier = dict.fromkeys(reversed(panel.prompt.editor.history.get_strings()))
    if text := await Pick("Earlier prompts", [Choice(text, text) for text in earlier]).ask(panel.app):
        panel.prompt.replace(text)
