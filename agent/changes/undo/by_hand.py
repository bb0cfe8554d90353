"""Changes that the user makes with wterm's own tools, outside any conversation, can be undone too."""

import secrets
from pathlib import Path

from agent.changes.commit import commit
from agent.changes.undo.store import NO_CONVERSATION, TurnRecord, checkpoints
from agent.protocol.changes import ChangeSet
from common.errors import WtermError
from common.text import encodable


def commit_as_a_turn(root: Path, changes: ChangeSet) -> str:
    """Write them, and say whether there is a way back. Blocks."""
    journal = commit(changes.files)
    try:
        with checkpoints(root) as store:
            store.record_commit(TurnRecord(secrets.token_hex(6), NO_CONVERSATION, encodable(changes.title)), journal)
    except (WtermError, OSError) as error:
        return f"This cannot be undone: {error}"
    return "/undo in the panel, or `wterm undo`, takes that back."
