"""Commands that would be pointless in a draft: they are meant to act on the real repository, or on the machine."""

import re
from collections.abc import Sequence
from pathlib import Path

from agent.policy.deny import commands_in, git_subcommand_at
from agent.policy.programs.options import names
from agent.policy.shell.expansion import Unknown
from agent.policy.wrappers import program_name

_AS_ANOTHER_USER = names("sudo doas pkexec su")
_CONTAINERS = names("docker podman nerdctl docker-compose")
_LOOKS_AT_CONTAINERS = names("ps ls logs images inspect version info top stats port config --version --help")
_PUBLISHING = {
    **dict.fromkeys(names("npm pnpm yarn cargo uv poetry"), names("publish")),
    "twine": names("upload"),
    "gh": names("create merge checkout"),
}
_GIT = names("commit push pull fetch merge rebase cherry-pick revert am switch")
# These also have forms that only list.
_GIT_WITH_A_NAME = names("branch tag")
_LISTING = re.compile(r"-[alrv]+|--(list|contains|merged|no-merged|points-at|show-current|sort|format).*")
_PROGRAMS = (*_AS_ANOTHER_USER, *_CONTAINERS, *_PUBLISHING, "git")
_NAMES_ONE = re.compile(rf"\b({'|'.join(_PROGRAMS)})\b")


def why_real(command: str, root: Path) -> str | None:
    """What is missed here runs in the draft, where it does no harm."""
    commands = commands_in(command, _PROGRAMS) if _NAMES_ONE.search(command) else []
    has_own_repository = any(_goes_elsewhere(argv, root) for argv in commands)
    for argv in commands:
        name, verbs = program_name(argv[0]), argv[1:3]
        if name in _AS_ANOTHER_USER:
            return f"`{name}` cannot work in a draft"
        if name in _CONTAINERS and verbs and not _LOOKS_AT_CONTAINERS.intersection(verbs):
            return f"`{name}` cannot see a draft"
        if verb := next((one for one in verbs if one in _PUBLISHING.get(name, ())), None):
            return f"`{name} {verb}` is for the real world"
        if name == "git" and not has_own_repository and _changes_history(words := argv[git_subcommand_at(argv) :]):
            return f"`git {words[0]}` is for the real repository"
    return None


def _changes_history(words: Sequence[str]) -> bool:
    verb, *rest = words or [""]
    if "--help" in rest or "--dry-run" in rest:
        return False
    if verb in _GIT_WITH_A_NAME:
        return any(not word.startswith("-") for word in rest) and not any(map(_LISTING.fullmatch, rest))
    return verb in _GIT or (verb == "checkout" and bool({"-b", "-B"}.intersection(rest)))


def _goes_elsewhere(argv: Sequence[str], root: Path) -> bool:
    """Whether it makes or enters another repository, as an experiment in /tmp does."""
    name, at = program_name(argv[0]), git_subcommand_at(argv)
    if name == "git" and argv[at : at + 1] in (["init"], ["clone"]):
        return True
    places = argv[1:2] if name == "cd" else [argv[n + 1] for n in range(at - 1) if name == "git" and argv[n] == "-C"]
    return any(
        not isinstance(one, Unknown) and one.startswith("/tmp/") and root not in (Path(one), *Path(one).parents)
        for one in places
    )
