"""Every slash command there is, skills included, and which one a prompt calls."""

import re
from functools import cache

from agent.core.commands import Command
from agent.core.context import Context
from agent.core.discovery import defined_in
from agent.core.prompt.builder import Briefing
from agent.core.prompt.skills import Skill
from agent.protocol.prompts import Prompt

_MODULES = """computer.commands conversation.commands debug.commands documents.commands setup.commands mcp.commands
    conversation.policy_commands review.commands files.undo_commands"""
_CALL = re.compile(r"\s*/([\w.:-]+)(?:\s+(.*))?", re.DOTALL)


@cache
def _built_in() -> dict[str, Command]:
    return {command.name: command for command in defined_in(_MODULES, Command)}


def all_commands(context: Context) -> dict[str, Command]:
    """By lower-case name. A project's skill cannot take the name of a built-in command."""
    skills = context.service(Briefing).library.skills
    return _built_in() | {name: _as_command(skill) for name, skill in skills.items() if name not in _built_in()}


def command_in(context: Context, text: str) -> tuple[Command, str] | None:
    """Other text that starts with a slash, such as a path, is an ordinary prompt. So is all that a child is sent:
    commands are the user's."""
    found = None if context.parent else _CALL.fullmatch(text)
    command = all_commands(context).get(found[1].lower()) if found else None
    return (command, (found[2] or "").strip()) if found and command else None


def _as_command(skill: Skill) -> Command:
    async def run(context: Context, arguments: str) -> Prompt:
        return Prompt(f"Follow these instructions, from {skill.path}:\n\n{skill.invoked(arguments)}")

    return Command(skill.name, skill.description, run)
