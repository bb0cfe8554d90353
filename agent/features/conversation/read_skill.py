"""Loads a skill, or a file that belongs to one."""

from pathlib import Path

from pydantic import Field

from agent.core.context import Context
from agent.core.prompt.markdown import read_guide
from agent.core.prompt.skills import bundled_skills, find_skills
from agent.core.tools import Arguments, tool
from agent.policy.needs import Need, ReadPath
from common.errors import WtermError
from common.secret_files import is_secret


class ReadSkill(Arguments):
    name: str = ""
    path: str = Field("", description="A skill's folder, or a file in it")


def _place(context: Context, path: str) -> Path:
    place = context.resolve(path)
    return (place / "SKILL.md").resolve() if place.is_dir() else place


def _needs(context: Context, arguments: ReadSkill) -> list[Need]:
    if not arguments.path:
        return []
    place = _place(context, arguments.path)
    skills = find_skills(context.root).skills.values()
    # The user put these folders there to be read, though they lie outside the project.
    folders = [skill.path.parent.resolve() for skill in skills if context.root not in skill.path.parents]
    return [] if not is_secret(place) and any(map(place.is_relative_to, folders)) else [ReadPath(place)]


@tool(kind="read", title=lambda it: f"Skill {it.name or it.path or 'list'}", needs=_needs, concurrent=True)
async def read_skill(context: Context, arguments: ReadSkill) -> str:
    """Load a skill's instructions by name, or one of its files by path."""
    if arguments.path:
        return read_guide(_place(context, arguments.path))
    skills = find_skills(context.root).skills
    listing = "\n".join(f"{skill.name}: {skill.description}" for skill in skills.values() if skill.for_model)
    if not (name := arguments.name.strip().lstrip("/").lower()):
        return listing
    skill = bundled_skills().get(name.removeprefix("bundled:")) if name.startswith("bundled:") else skills.get(name)
    if skill is None or not skill.for_model:
        raise WtermError(f"There is no skill named {arguments.name!r}. There are:\n{listing}")
    return f"The skill {skill.name}, whose files are in {skill.path.parent}:\n\n{skill.body}"
