"""A conversation that is served over ACP."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from agent.acp.outbox import Outbox
from agent.conversations.conversation import Conversation
from agent.events import Event, Notice, UserMessage
from agent.host import Host
from agent.model.model import Model
from agent.policy.settings import Mode
from agent.prompts import Prompt
from agent.session import Session
from agent.settings import AgentSettings

LoadSettings = Callable[[Path], AgentSettings]


class Served:
    """Its public coroutines are the extension methods that `AgentLink` describes."""

    def __init__(self, conversation: Conversation, load_settings: LoadSettings, host: Host, outbox: Outbox) -> None:
        self.outbox = outbox
        self.session = Session(conversation, load_settings(conversation.root), host, self._emit)
        self.last_error = ""
        self._load_settings = load_settings

    async def steer(self, prompt: Prompt) -> bool:
        return self.session.steer(prompt)

    async def configure(
        self, *, model: str | None = None, mode: Mode | None = None, planning: bool | None = None
    ) -> None:
        chosen = self._load_settings(self.session.context.root).with_model(model) if model else None
        self.session.configure(model=chosen, mode=mode, planning=planning)
        await self.outbox.flush()

    async def complete(self, instructions: str, text: str) -> str:
        quiet = dataclasses.replace(self.session.context, emit=lambda event: None)
        return (await Model(quiet).complete(instructions, text)).text

    def _emit(self, event: Event) -> None:
        if isinstance(event, Notice) and event.level == "error":
            self.last_error = event.text
            if not self.outbox.extended:  # it becomes the error of the request
                return
        if self.outbox.extended or not isinstance(event, UserMessage):  # an editor shows its own prompt
            self.outbox.put(event)
