"""Finds skills, and prompts saved as commands."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from agent.changes.files import ProjectFiles
from agent.core.prompt.markdown import read_guide, split_front_matter
from common.errors import WtermError

SKILL_HOMES = (
    *(".wterm", ".agents", ".warp", ".claude", ".codex", ".cursor"),
    *(".gemini", ".copilot", ".factory", ".github", ".opencode"),
)
COMMAND_HOMES = (".wterm", ".claude")
MAX_IN_A_FOLDER = 500

_PLACEHOLDER = re.compile(r"\$(ARGUMENTS\[\d\]|ARGUMENTS\b|[1-9]\b)")
_BUNDLED = Path(__file__).with_name("bundled")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: Path
    body: str
    for_model: bool  # false for a saved command, and for a skill that only the user may start

    def invoked(self, arguments: str) -> str:
        """The body, with `$ARGUMENTS` and `$1`… filled in. Without them, the arguments follow it."""
        try:
            words = shlex.split(arguments)
        except ValueError:  # prose, with an apostrophe
            words = arguments.split()
        values = {"ARGUMENTS": arguments} | {str(number): word for number, word in enumerate(words, 1)}
        values |= {f"ARGUMENTS[{number}]": word for number, word in enumerate(words)}  # Claude's count from 0
        text = _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), self.body)
        return text if text != self.body or not arguments else f"{text}\n\nThe user adds: {arguments}"


@dataclass
class Library:
    skills: dict[str, Skill] = field(default_factory=dict)  # by lower-case name
    problems: list[str] = field(default_factory=list)


def find_skills(files: ProjectFiles) -> Library:
    """Where two share a name, the project's wins over the user's, and that over the bundled one."""
    library = Library()
    for base in dict.fromkeys((files.root, Path.home())):
        for home in SKILL_HOMES:
            _add_skills(files, library, base / home / "skills")
        for home in COMMAND_HOMES:
            _add_commands(files, library, base / home / "commands")
    _add_skills(files, library, _BUNDLED)
    return library


def bundled_skills(files: ProjectFiles) -> dict[str, Skill]:
    library = Library()
    _add_skills(files, library, _BUNDLED)
    return library.skills


def _children(files: ProjectFiles, folder: Path) -> list[Path]:
    return [folder / name for name in files.names_in(folder) if not name.startswith(".")][:MAX_IN_A_FOLDER]


def _add_skills(files: ProjectFiles, library: Library, parent: Path) -> None:
    for folder in _children(files, parent):
        if path := next((path for path in _children(files, folder) if path.name.lower() == "skill.md"), None):
            _add(files, library, path, folder.name, for_model=True)
        elif files.is_dir(folder):
            library.problems.append(f"{folder} has no SKILL.md")
        elif files.is_link(folder):
            library.problems.append(f"{folder} is a broken link, or its links form a cycle")


def _add_commands(files: ProjectFiles, library: Library, parent: Path) -> None:
    """`git/commit.md` is `/git:commit`."""
    paths = [inner for path in _children(files, parent) for inner in (path, *_children(files, path))]
    for path in paths[:MAX_IN_A_FOLDER]:
        if path.suffix.lower() == ".md":
            _add(files, library, path, ":".join(path.relative_to(parent).with_suffix("").parts), for_model=False)


def _add(files: ProjectFiles, library: Library, path: Path, default_name: str, for_model: bool) -> None:
    try:
        fields, body = split_front_matter(read_guide(files, path))
        if not body:
            raise WtermError(f"{path} holds no instructions")
    except WtermError as error:
        library.problems.append(str(error))
        return
    # A description keeps what YAML would take for a comment, since people write "fixes #12" there.
    given_name, users_only = (fields.get(key, "").partition(" #")[0] for key in ("name", "disable-model-invocation"))
    name = re.sub(r"[^\w.:-]+", "-", given_name or default_name)[:64]
    lines = [line.strip() for line in body.splitlines() if line.strip()]
    opening = next((line for line in lines if not line.startswith("#")), lines[0].lstrip("# "))
    for_model = for_model and users_only.lower() not in ("true", "yes")
    library.skills.setdefault(
        name.lower(), Skill(name, (fields.get("description") or opening)[:400], path, body, for_model)
    )
