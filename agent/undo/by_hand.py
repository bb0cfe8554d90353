"""Changes that the user makes with wterm's own tools, outside any conversation, can be undone too."""

from pathlib import Path

from agent.conversations.store import new_id
from agent.edits.changes import ChangeSet
from agent.edits.commit import commit
from agent.undo.store import NO_CONVERSATION, TurnRecord, checkpoints
from index.common.errors import WtermError
from index.common.text import encodable


def commit_as_a_turn(root: Path, changes: ChangeSet) -> str:
    """Write them, and say whether there is a way back. Blocks."""
    journal = commit(changes.files)
    try:
        with checkpoints(root) as store:
            store.record_commit(TurnRecord(new_id(), NO_CONVERSATION, encodable(changes.title)), journal)
    except (WtermError, OSError) as error:
        return f"This cannot be undone: {error}"
    return "/undo in the panel, or `wterm undo`, takes that back."
