"""One open conversation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from agent.core.conversations import store
from agent.model.entries import Entry, UserEntry
from agent.protocol.conversations import Summary
from common.text import encodable


class Turn(NamedTuple):
    id: str
    prompt: str
    start: int  # the position of its first entry


class Conversation:
    """It reaches the store with its first entry, so an empty one leaves nothing behind."""

    def __init__(self, root: Path, parent: str = "", title: str = "") -> None:
        self.id = store.new_id()
        self.root = root
        self.parent = parent
        self.title = title  # if not its first prompt
        self.entries: list[Entry] = []
        self.turns: list[Turn] = []
        self.turn = Turn(store.new_id(), "", 0)  # the current or last one
        self._last_turn_id, self._last_turn_start = "", 0

    @classmethod
    def open(cls, conversation_id: str) -> Self:
        summary = store.find(conversation_id)
        conversation = cls(Path(summary.root), summary.parent, summary.title)
        conversation.id = summary.id
        conversation._load()
        return conversation

    @property
    def folder(self) -> Path:
        return store.folder_of(self.id)

    @property
    def heading(self) -> str:
        """Empty until it has a name or a prompt."""
        return _one_line(self.title or (self.turns[0].prompt if self.turns else ""))

    def rename(self, title: str) -> None:
        self.title = encodable(title)
        store.rename(self.id, self.heading)

    @contextmanager
    def taking_turn(self, prompt: str) -> Iterator[None]:
        """Hold the conversation against other windows, having read what they added."""
        with store.held(self.id):
            self._load()
            self.turn = Turn(store.new_id(), encodable(prompt), len(self.entries))
            yield

    def add(self, entry: Entry) -> None:
        title = self.heading or _one_line(self.turn.prompt)
        summary = Summary(self.id, str(self.root), title, time.time(), self.parent)
        store.append(summary, self.turn.id, entry)
        self._remember(self.turn.id, entry)

    def rewind(self, turn: Turn) -> None:
        """Go on from just before a turn. The whole conversation is kept, as a fork."""
        store.fork(self.id)
        store.truncate(self.id, turn.start)
        self._load()

    def _load(self) -> None:
        self.entries, self.turns, self._last_turn_id = [], [], ""
        for turn_id, entry in store.entries(self.id):
            self._remember(turn_id, entry)

    def _remember(self, turn_id: str, entry: Entry) -> None:
        if turn_id != self._last_turn_id:
            self._last_turn_id, self._last_turn_start = turn_id, len(self.entries)
        if isinstance(entry, UserEntry) and entry.typed and (not self.turns or self.turns[-1].id != turn_id):
            self.turns.append(Turn(turn_id, entry.typed, self._last_turn_start))
        self.entries.append(entry)


def _one_line(text: str) -> str:
    return " ".join(text[:1000].split())[:100]
