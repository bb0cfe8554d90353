"""One conversation at work. Every mode (the panel, an editor, `wterm ask`, a child agent) drives one of these."""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from agent.changes.commit import recover
from agent.changes.undo.recorder import end_recording
from agent.core.command_catalog import all_commands, command_in
from agent.core.context import Context
from agent.core.conversations.conversation import Conversation
from agent.core.conversations.database import take_damage_report
from agent.core.intake import keep_unread
from agent.core.loop import run_turn
from agent.core.prompt.builder import Briefing
from agent.core.settings import AgentSettings
from agent.model.model import Model
from agent.policy.trust import untrusted_notice
from agent.protocol.client import Client
from agent.protocol.events import CommandInfo, Event, Notice, State, StopReason, ToolFinished, TurnEnded, UserMessage
from agent.protocol.modes import Mode
from agent.protocol.prompts import Prompt
from common.errors import WtermError
from common.text import encodable


class Session:
    def __init__(
        self,
        conversation: Conversation,
        settings: AgentSettings,
        client: Client,
        emit: Callable[[Event], None],
        parent: Context | None = None,
    ) -> None:
        recover()  # from a crash in the middle of a write
        root = conversation.root
        self.context = Context(root, root, settings, client, conversation, self._emit, settings.approve, parent=parent)
        self._listener = emit
        self._turn: asyncio.Task[StopReason] | None = None
        self._listening = False  # whether the turn may still take another step
        self._shown_rules: tuple[str, ...] = ()
        self._warned_of = ""

    async def prompt(self, prompt: Prompt) -> StopReason:
        """Run one turn. Failures are reported as events, and the conversation can always go on."""
        if self._turn:
            raise WtermError("A turn is already running in this conversation.")
        self._emit(UserMessage(encodable(prompt.text), prompt.labels))
        self._turn, self._listening = asyncio.create_task(self._take_turn(prompt)), True
        reason: StopReason = "cancelled"
        try:
            reason = await self._turn
        except asyncio.CancelledError:
            if (caller := asyncio.current_task()) and caller.cancelling():
                raise
        finally:
            self._turn = None
            if not self.context.parent and (report := take_damage_report()):
                self._emit(Notice(report, "warning"))
            self._emit(TurnEnded(reason))
        return reason

    def steer(self, prompt: Prompt) -> bool:
        """Give the running turn a message for its next step. False if there is no such step."""
        going_on = self._listening and self._turn and not self._turn.done() and not self._turn.cancelling()
        if not going_on or command_in(self.context, prompt.text):
            return False
        self.context.inbox.append(prompt)
        self.context.news.set()
        self._emit(UserMessage(encodable(prompt.text), prompt.labels))
        return True

    def cancel(self) -> None:
        if self._turn and not self._turn.cancelling():  # a second cancel would cut the clean-up short
            self._turn.cancel()

    def configure(
        self, *, model: AgentSettings | None = None, mode: Mode | None = None, planning: bool | None = None
    ) -> None:
        """`model` holds the name and server of the model to go on with."""
        context = self.context
        if model:
            context.settings = replace(
                context.settings, model=model.model, api_base=model.api_base, servers=model.servers
            )
            context.service(Model).forget()
        context.mode = mode or context.mode
        context.planning = context.planning if planning is None else planning
        self.show_state()

    def show_state(self) -> None:
        context = self.context
        commands = [CommandInfo(command.name, command.description) for command in all_commands(context).values()]
        self._shown_rules = self._rules()
        identity = (context.conversation.id, str(context.root), context.settings.model)
        self._listener(State(*identity, context.mode, context.planning, self._shown_rules, tuple(commands)))

    async def aclose(self) -> None:
        self.cancel()
        if self._turn:
            await asyncio.wait([self._turn])
        await self._end_background()
        await self.context.aclose()

    async def _take_turn(self, prompt: Prompt) -> StopReason:
        context = self.context
        context.spent = context.unpriced_tokens = 0
        if not context.conversation.entries and prompt.labels and prompt.labels[0].startswith("$ "):
            # One key sends the same words about every failed command.
            context.conversation.title = encodable(f"{prompt.labels[0][:40]}: {prompt.text}")
        try:
            with context.conversation.taking_turn(prompt.text):
                try:
                    await self._look_around()
                    if asked := await self._after_command(prompt):
                        context.inbox.insert(0, asked)
                    return await run_turn(context) if context.inbox else "done"
                finally:
                    self._listening = False
                    keep_unread(context)
                    await self._end_background()
                    await end_recording(context)
        except (WtermError, OSError) as error:
            self._emit(Notice(encodable(str(error)), "error"))
        except Exception as error:
            logging.getLogger(__name__).exception("The turn failed")
            self._emit(Notice(encodable(f"The turn failed: {type(error).__name__}: {error}"), "error"))
        return "error"

    async def _look_around(self) -> None:
        context = self.context
        context.cwd = Path((await context.client.terminals.shell()).cwd).resolve()
        context.service(Briefing).refresh()
        self.show_state()
        if not context.parent and (notice := untrusted_notice(context.root)) and notice != self._warned_of:
            self._warned_of = notice
            self._emit(Notice(notice, "warning"))

    async def _after_command(self, prompt: Prompt) -> Prompt | None:
        """Run the slash command that a prompt calls, if any, and return what is left for the model."""
        if not (called := command_in(self.context, prompt.text)):
            return prompt
        outcome = await called[0].run(self.context, called[1])
        if isinstance(outcome, str):
            self._emit(Notice(encodable(outcome)))
            return None
        return Prompt(outcome.text, (*prompt.attachments, *outcome.attachments), prompt.images, typed=prompt.text)

    async def _end_background(self) -> None:
        for task in (tasks := list(self.context.background)):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _rules(self) -> tuple[str, ...]:
        return tuple(map(self.context.label, self.context.service(Briefing).rules_in_force()))

    def _emit(self, event: Event) -> None:
        self._listener(event)
        if isinstance(event, ToolFinished) and self._turn and self._rules() != self._shown_rules:
            self.show_state()
