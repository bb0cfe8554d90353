"""Deletes a conversation, and its words wherever else they were kept."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent.changes.drafts import store as drafts
from agent.changes.undo.snapshot import finish_interrupted
from agent.changes.undo.store import forget_conversation
from agent.core.conversations import store
from agent.core.conversations.conversation import Conversation
from agent.features.review.comments import changing_comments
from agent.model.entries import AssistantEntry, Entry, UserEntry
from agent.policy import log
from agent.policy.secrets import prompt_history
from common.folders import state_dir


def delete_conversation(conversation_id: str) -> None:
    """The conversation itself goes last, so that a deletion that fails half way can be repeated."""
    conversation = Conversation.open(conversation_id)
    root = conversation.root
    with store.held(conversation.id):
        conversations = list(_with_descendants(conversation.id))
        finish_interrupted(root)  # a snapshot that a kill left behind holds its words too
        for one in conversations:
            forget_conversation(root, one)
            drafts.forget_conversation(root, one)
        log.forget(root, conversations)
        prompt_history.forget([entry.typed for entry in conversation.entries if isinstance(entry, UserEntry)])
        _forget_comments(root, [entry for one in conversations for _, entry in store.entries(one)])
        for path in (*state_dir().glob("agent.log*"), *state_dir().glob("window.log")):
            os.truncate(path, 0)  # a traceback can quote anything, and does not say whose it is
    store.delete(conversation.id)


def _with_descendants(conversation_id: str) -> Iterator[str]:
    yield conversation_id
    for child in store.children(conversation_id):
        yield from _with_descendants(child.id)


def _forget_comments(root: Path, entries: list[Entry]) -> None:
    """Those that its model pinned in a review."""
    texts = set()
    for call in (call for entry in entries if isinstance(entry, AssistantEntry) for call in entry.calls):
        if call.name == "review_comments":
            with suppress(ValueError, LookupError, TypeError):  # such a call pinned nothing
                texts |= {comment["text"] for comment in json.loads(call.arguments, strict=False)["comments"]}
    if texts:
        with changing_comments(root) as comments:
            comments[:] = [one for one in comments if one.author != "agent" or one.text not in texts]
