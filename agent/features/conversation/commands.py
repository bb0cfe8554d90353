"""Slash commands that concern the conversation itself."""

from agent.core.commands import command
from agent.core.compaction import compact
from agent.core.context import Context
from agent.core.prompt.builder import Briefing


@command("compact")
async def compact_now(context: Context, focus: str) -> str:
    """Summarise the conversation to make room; say what to keep above all"""
    done = await compact(context, keep_share=0, focus=focus)
    return "The model now has a summary in place of the earlier turns." if done else "There is nothing to summarise."


@command("rules")
async def list_rules(context: Context, _arguments: str) -> str:
    """List the rule files in force"""
    paths = context.service(Briefing).rules_in_force()
    return "\n".join(map(context.label, paths)) or "No rules are in force. /init proposes an AGENTS.md."


@command("skills")
async def list_skills(context: Context, _arguments: str) -> str:
    """List the skills and saved commands"""
    library = context.service(Briefing).library
    lines = [f"/{skill.name}: {skill.description}" for skill in library.skills.values()]
    return "\n".join([*lines, *(f"Skipped: {problem}" for problem in library.problems)])
