"""Records what a turn does to the project's files."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent.context import Context
from agent.edits.changes import ChangeSet
from agent.edits.commit import commit


def commit_undoably(context: Context, changes: ChangeSet) -> None:
    commit(changes.files)


@asynccontextmanager
async def recording_command(context: Context) -> AsyncIterator[None]:
    yield
