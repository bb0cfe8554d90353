"""What a feature gives the agent: tools, slash commands, a part of the prompt, and checks for `wterm doctor`."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from agent.core.tools import Tool
from agent.protocol.prompts import Prompt
from common.health import Check

# A method of a feature, given the text after the command's name.
# Text is shown to the user. A prompt starts a turn. WtermError fails with a message.
Function = Callable[[Any, str], Awaitable[str | Prompt]]


@dataclass(frozen=True)
class SlashCommand:
    name: str
    description: str
    run: Function


def command(name: str) -> Callable[[Function], SlashCommand]:
    """Make `/name` of a method, whose docstring is the line that completion shows."""
    return lambda function: SlashCommand(name, inspect.getdoc(function) or "", function)


class Feature:
    """One conversation's. Its constructor takes what it needs and does no work: every session builds them all."""

    tools: Sequence[Tool[Any]] = ()
    commands: Sequence[SlashCommand] = ()

    def prompt_section(self) -> str:
        """For the system prompt. It should seldom change, so that providers' caches hit."""
        return ""

    def checks(self) -> Iterable[Check]:
        """Its lines in `wterm doctor`."""
        return ()

    def start_turn(self) -> None:
        """Called before each turn."""

    async def end_turn(self) -> None:
        """Called after each turn, however it ended."""

    async def aclose(self) -> None:
        """End what it has started."""
