"""What has happened in a conversation, built from its events."""

import time
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace
from rich.text import Text

from agent.protocol import events
from agent.protocol.terminals import Launch
from app.ui.common.rows import ACCENT, BAD, GOOD
from app.ui.conversation.cards import Card
from app.ui.conversation.items import Answer, Item, Note, Thought, UserPrompt


class Transcript:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.children: dict[str, Transcript] = {}
        self.running: dict[str, Card] = {}
        self.usage = events.Usage()
        self.plan: events.Plan | None = None
        self.suggestion: events.Suggestion | None = None
        self.retry: events.Retrying | None = None
        self.retry_at = 0.0
        self.ended: events.StopReason | None = "done"  # None during a turn
        self.selected: Item | None = None  # while the user goes through it
        self._response: list[Item] = []  # what a retry makes void

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Text(text):
                self._stream(Answer, text)
            case events.Thinking(text):
                self._stream(Thought, text)
            case events.UserMessage():
                self._add_prompt(UserPrompt(event))
            case events.ToolStarted(name="suggest"):  # it shows above the prompt
                self._response, self.retry = [], None
            case events.ToolStarted(call):
                self.running[call] = Card(event)
                self.add(self.running[call])
            case events.ToolFinished(call) if call in self.running:
                self.running.pop(call).finish(event)
            case events.Retrying():
                self._void_response(event)
            case events.Notice():
                self.items.append(Note(event))
            case events.Usage():
                self._count(event)
            case events.Plan():
                self.plan = event
            case events.Suggestion():
                self.suggestion = event
            case events.TurnEnded(reason):
                self._end(reason)
            case events.ChildEvent(name, inner):
                self.children.setdefault(name, Transcript()).apply(inner)

    @property
    def wrote(self) -> bool:
        """Whether the last turn changed a file."""
        turn = takewhile(lambda item: not isinstance(item, UserPrompt), reversed(self.items))
        results = (item.result for item in turn if isinstance(item, Card) and item.call.kind == "edit")
        return any(result and result.diff for result in results)

    @property
    def first_prompt(self) -> str:
        return next((item.text for item in self.items if isinstance(item, UserPrompt) and item.text[:1] != "/"), "")

    @property
    def edits(self) -> int:
        return sum(
            bool(item.result and item.result.diff)
            for item in self.items
            if isinstance(item, Card) and item.call.kind == "edit"
        )

    @property
    def last_words(self) -> str:
        """What the agent said last in this turn."""
        turn = takewhile(lambda item: not isinstance(item, UserPrompt), reversed(self.items))
        return next((item.text.strip() for item in turn if isinstance(item, Answer)), "")

    def add(self, item: Item) -> None:
        self._response, self.retry = [], None
        self.items.append(item)

    def card_for(self, launch: Launch) -> Card:
        """The card of the call that started this command, or else a new one."""
        cards = (card for _, one in self.walk() for card in one.running.values() if not card.program)
        if (card := next((one for one in cards if one.call.id == launch.call_id), None)) is None:
            card = self.add_command(launch.title)
            card.end(True, "")
            self._response, self.retry = [], None
        elif card.call.name == "run_command":  # the user may have edited it
            card.call = replace(card.call, title=launch.title)
        return card

    def add_command(self, title: str) -> Card:
        """One that is no call of a tool."""
        self.items.append(card := Card(events.ToolStarted("", "terminal", title, "execute", {})))
        return card

    def _add_prompt(self, prompt: UserPrompt) -> None:
        if self.ended is None and self._response:
            self.items.append(prompt)  # it steers, and the response under way goes on above it
        else:
            self.ended = self.suggestion = None
            if self.plan and all(step.done for step in self.plan.steps):
                self.plan = None
            self.add(prompt)

    def _count(self, usage: events.Usage) -> None:
        self.usage = usage
        # Our agent counts tokens once a response is whole. Another may report at any time.
        if usage.input_tokens or self._response[-1:] != self.items[-1:]:
            self._response = []

    def _void_response(self, retry: events.Retrying) -> None:
        for item in self._response:
            self.items.remove(item)
        self._response, self.retry, self.retry_at = [], retry, time.monotonic() + retry.seconds

    def _stream(self, kind: type[Item], text: str) -> None:
        self.retry = None
        if self._response and type(self._response[-1]) is kind:
            self._response[-1].text += text
        elif text.strip():
            self._response.append(kind(text))
            self.items.append(self._response[-1])

    def _end(self, reason: events.StopReason) -> None:
        for card in self.running.values():
            card.end(False, "Interrupted.")
        if reason == "cancelled" and self.ended is None:
            self.items.append(Note(events.Notice("Stopped.")))
        self.running, self._response, self.retry, self.ended = {}, [], None, reason

    def rewind(self, kept_prompts: list[str]) -> None:
        """Drop the turns that follow these prompts, but for the last, which asked for it."""
        starts = [index for index, item in enumerate(self.items) if isinstance(item, UserPrompt)]
        unmatched = kept_prompts[::-1]
        for start in starts:
            if not unmatched:
                del self.items[start : starts[-1]]
                return
            if self.items[start].text == unmatched[-1]:
                unmatched.pop()

    def walk(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "Transcript"]]:
        """This and all that descend from it, each after the names that lead to it."""
        yield path, self
        for name, child in self.children.items():
            yield from child.walk((*path, name))


def child_state(child: Transcript) -> tuple[Text, str]:
    """A mark, and a few words on a child agent's state."""
    if child.ended is None:
        return Text("● ", ACCENT), next((card.call.title for card in child.running.values()), "working")
    return Text("✓ ", GOOD) if child.ended == "done" else Text("✗ ", BAD), child.ended
