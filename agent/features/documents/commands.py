"""`/documents` and `/artifacts`. Each answers in words too, for a client that has no browser."""

from agent.core.commands import command
from agent.core.context import Context
from agent.features.documents.artifacts import artifacts_in, size_of
from agent.features.documents.store import document_names, load_document
from agent.protocol.events import OpenView


def _browse(context: Context, name: str) -> None:
    where = {"root": str(context.root), "conversation": context.conversation.id}
    context.emit(OpenView("documents", where | {"name": name, "unasked": True}))


@command("documents")
async def documents(context: Context, name: str) -> str:
    """Browse and edit this project's plans and notes: /documents [NAME]"""
    _browse(context, load_document(context.root, name).name if name.strip() else "")
    return f"Documents: {', '.join(document_names(context.root)) or 'none yet'}."


@command("artifacts")
async def artifacts(context: Context, _arguments: str) -> str:
    """List, open and export the files kept with this conversation"""
    kept = artifacts_in(context.conversation.folder)
    if not kept:
        return "This conversation has no artifacts."
    _browse(context, kept[-1].name)
    return "\n".join(f"{path.name} ({size_of(path.stat().st_size)})" for path in kept)
