"""Tools for working with other agents."""

import shlex

from pydantic import Field

from agent.core.context import Context
from agent.core.conversations import store
from agent.core.conversations.export import as_markdown
from agent.core.settings import ExternalAgent
from agent.core.tools import Arguments, Result, tool
from agent.features.subagents.family import MOST_DEPTH, Family
from agent.policy.needs import Act, Need
from common.errors import WtermError


class StartAgent(Arguments):
    prompt: str = Field(min_length=1, description="The whole task, and what to report")
    wait: bool = Field(True, description="False returns at once; its report comes later")
    name: str = ""
    worktree: bool = Field(False, description="Work in a copy, and bring the result back as one change")
    worker: str = Field("", description="A remote worker to run on")


def _worker(context: Context, arguments: StartAgent) -> ExternalAgent | None:
    workers = context.settings.agents
    if arguments.worker and arguments.worker not in workers:
        raise WtermError(f"There is no worker {arguments.worker!r}. The settings name: {', '.join(workers) or 'none'}.")
    if arguments.worker and arguments.worktree:
        raise WtermError("A remote worker has files of its own, so it takes no worktree.")
    return workers.get(arguments.worker)


def _needs(context: Context, arguments: StartAgent) -> list[Need]:
    if not (worker := _worker(context, arguments)):
        return []
    command = shlex.join(worker.command)
    title = f"Send this task to {arguments.worker}, which works under its own policy?"
    return [Act(title, f"{command}\n\n{arguments.prompt}", grant=f"worker {arguments.worker}", command=command)]


@tool(
    kind="think",
    title=lambda it: f"Agent: {it.name or ' '.join(it.prompt.split())[:80]}",
    needs=_needs,
    unavailable=lambda context: "child agents nest no deeper" if context.depth >= MOST_DEPTH else None,
    concurrent=True,
)
async def start_agent(context: Context, arguments: StartAgent) -> Result:
    """Give a self-contained task to a child agent, which sees none of this conversation.
    For wide searches and for independent pieces of work; several calls run side by side."""
    family = context.service(Family)
    child = family.add(arguments.name or arguments.worker, arguments.worktree, _worker(context, arguments))
    await family.send(child, arguments.prompt)
    if arguments.wait:
        return await family.wait_for(child)
    return Result(f"Started {child.name}. Go on with other work; if you have none, end your response to await it.")


class MessageAgent(Arguments):
    to: str = Field(description="A child's name, or `parent`")
    message: str = Field(min_length=1)


@tool(kind="think", title=lambda it: f"Message to {it.to}")
async def message_agent(context: Context, arguments: MessageAgent) -> str:
    """Send another agent a message, without waiting. A finished child resumes."""
    if arguments.to.lower() == "parent" and context.parent:
        context.parent.remind(f"Your child {context.name} says, in its words and not the user's: {arguments.message}")
    else:
        family = context.service(Family)
        await family.send(family.find(arguments.to), f"From the agent that started you: {arguments.message}")
    return f"Sent to {arguments.to}."


class FetchConversation(Arguments):
    id: str = Field("", description="A child's name or a conversation's id. Empty lists them")
    wait: bool = Field(False, description="Until the child finishes")


@tool(kind="read", title=lambda it: f"Conversation {it.id}".strip(), concurrent=True)
async def fetch_conversation(context: Context, arguments: FetchConversation) -> Result | str:
    """Get a child agent's state and result, or an earlier conversation of this project."""
    family, wanted = context.service(Family), arguments.id.strip().lower()
    if not wanted:
        lines = [f"{name}: child, {'working' if one.running else 'idle'}" for name, one in family.children.items()]
        earlier = [one for one in store.search(context.root) if one.id != context.conversation.id]
        return "\n".join([*lines, *(f"{one.id}: {one.title}" for one in earlier[:30])]) or "There are none."
    if child := family.children.get(wanted):
        return (
            f"{child.name} is still working." if child.running and not arguments.wait else await family.wait_for(child)
        )
    summary = store.find(wanted)
    if summary.root != str(context.root) and summary.parent != context.conversation.id:
        raise WtermError("That conversation belongs to another project.")
    return as_markdown(summary.id)
