"""A project's stored conversations: searched, resumed, forked, exported and deleted."""

import asyncio
import re
import subprocess
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.binding import Binding, BindingType

from agent.core.conversations import store
from agent.core.conversations.export import as_markdown
from agent.protocol.conversations import Summary
from app.own_command import own_command
from app.ui.common.format import ago, from_home
from app.ui.dialogs.confirm import Confirm, still_running
from app.ui.dialogs.pick import Choice, Pick
from common.errors import WtermError

if TYPE_CHECKING:
    from app.ui.panel.panel import AgentPanel


def export(conversation: str, place: Path) -> Path:
    """Write it as Markdown, to a new file or into a folder. Nothing is overwritten."""
    if place.is_dir():
        words = "-".join(re.findall(r"\w+", store.find(conversation).title.lower())[:6])[:60]
        place /= f"{words or 'conversation'}-{conversation[:6]}.md"
    text = as_markdown(conversation)
    try:
        place.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        raise WtermError(f"{place} exists already. Name a new file: /export PATH") from None
    place.write_text(text, encoding="utf-8")
    return place


def _delete(conversation: str) -> str:
    """In a process of its own, since erasing its words from checkpoints is slow and loads a parser.

    Returns its warning, if any.
    """
    argv = own_command("conversations", "--delete", conversation)
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False)
    said = done.stderr.strip().removeprefix("wterm: ")
    if done.returncode:
        raise WtermError(said)
    return said


class ConversationList(Pick[Summary]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+f", "act('fork')", priority=True),
        Binding("ctrl+e", "act('export')", priority=True),
        Binding("ctrl+d", "act('delete')", priority=True),
        Binding("tab", "widen", priority=True),
    ]

    def __init__(self, panel: "AgentPanel", leave: Callable[[], Awaitable[None]]) -> None:
        """`leave` ends the open conversation, before that is deleted."""
        root = panel.session.root
        hints = [("ctrl+f", "fork"), ("ctrl+e", "export"), ("ctrl+d", "delete"), ("tab", "all")]
        super().__init__(f"Conversations in {root.name}", hints=hints)
        self.field.placeholder = "Type to search what was said"
        self._root = root
        self._everywhere = False
        self._panel, self._leave = panel, leave

    async def find(self, query: str) -> Sequence[Choice[Summary]]:
        try:
            found = await asyncio.to_thread(store.search, None if self._everywhere else self._root, query)
        except WtermError as error:
            self.notify(str(error), severity="error", markup=False)
            return ()
        return [Choice(one, one.title or "(untitled)", self._detail(one)) for one in found]

    def _detail(self, summary: Summary) -> str:
        facts = [ago(summary.updated), summary.id[:6]]
        if self._everywhere:
            facts.insert(0, Path(summary.root).name)
        return " · ".join(facts + ["open"] * (summary.id == self._panel.session.state.conversation))

    async def action_widen(self) -> None:
        self._everywhere ^= True
        self.show_heading(f"Conversations in {'all projects' if self._everywhere else self._root.name}")
        await self.reload()

    @work
    async def action_act(self, action: str) -> None:
        if not (chosen := self.current):
            return
        try:
            if action == "fork":
                self.dismiss(await asyncio.to_thread(lambda: store.find(store.fork(chosen.id))))
            elif action == "export":
                path = await asyncio.to_thread(export, chosen.id, self._panel.folder)
                self.notify(f"Exported to {from_home(path)}", markup=False)
            else:
                await self._delete(chosen)
        except (WtermError, OSError) as error:
            self.notify(str(error), severity="error", markup=False)

    async def _delete(self, chosen: Summary) -> None:
        is_open = chosen.id == self._panel.session.state.conversation
        running = self._panel.running if is_open else []
        text = f"{chosen.title}\n\n{still_running(running)}" if running else chosen.title
        if await Confirm("Delete it for good?", text, "delete", "keep", unasked=False).ask(self.app):
            if is_open:
                await self._leave()
            if warning := await asyncio.to_thread(_delete, chosen.id):
                self._panel.session.tell(warning, "warning")
            await self.reload()
