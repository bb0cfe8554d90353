"""A slash command is a function of the text after its name."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agent.core.context import Context
from agent.protocol.prompts import Prompt

# Text is shown to the user. A prompt starts a turn. WtermError fails with a message.
Function = Callable[[Context, str], Awaitable[str | Prompt]]


@dataclass(frozen=True)
class Command:
    name: str
    description: str
    run: Function


def command(name: str) -> Callable[[Function], Command]:
    """Make `/name` of a function, whose docstring is the line that completion shows."""
    return lambda function: Command(name, inspect.getdoc(function) or "", function)
