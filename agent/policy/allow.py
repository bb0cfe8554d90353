"""Allow rules, and the narrow rule that "always allow" makes of a command."""

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from agent.policy.grants import Grant
from agent.policy.programs.catalog import CHECKS
from agent.policy.programs.git_options import OPTIONS as READING_GIT
from agent.policy.programs.options import names
from agent.policy.rules import words_of_rule
from agent.policy.shell.expansion import Found, Unknown
from agent.policy.wrappers import RUNNERS, SHELLS, TAKE_SCRIPTS, WRAPPERS, program_name

_INTERPRETER = re.compile(
    r"(python|pypy|ipython|node(js)?|ts-node|tsx|deno|bun|ruby|irb|perl|php|lua(jit)?|r(script)?|julia|java|tclsh"
    r"|osascript|groovy|scala|elixir|iex|erl|ghci|runghc|swift|guile|racket)[\d.]*"
)
_RUN_ANYTHING = (WRAPPERS | TAKE_SCRIPTS | names("export declare typeset")) - SHELLS - names("npx source .")
# Whatever their arguments, these do one job.
_ONE_JOB = names("""pytest unittest mypy pyright flake8 pylint black isort tsc eslint prettier jest vitest mocha rspec
    rubocop phpunit ctest gofmt rustfmt shellcheck""")
_HAVE_SUBCOMMANDS = RUNNERS | names("""make just task rake cargo go pip pip3 ruff ty mix gem mvn mvnw gradle gradlew
    dotnet bazel ninja meson zig composer brew docker podman kubectl helm gh glab terraform flutter dart pre-commit
    deno bun swift""")
_OPEN_ENDED = names("run exec x dlx eval shell repl api compose container tool python")
_OPEN_ENDED_GIT = names("bisect rebase filter-branch difftool mergetool clone push clean reset") | set(READING_GIT)


def unwrapped(argv: Sequence[str]) -> Sequence[str]:
    """Without a `time` or `timeout 60` in front, which change nothing about what runs."""
    if len(argv) > 2 and argv[0] == "timeout" and re.fullmatch(r"[\d.]+[smh]?", argv[1]):
        return argv[2:]
    return argv[1:] if len(argv) > 1 and argv[0] == "time" else argv


def rule_covers(rule: str, argv: Sequence[str]) -> bool:
    """A rule from the settings: the command starts with its words, in which `*` is a wildcard."""
    words = words_of_rule(rule)
    known = not any(isinstance(word, Unknown) for word in argv[: len(words)])
    return words == ["*"] or (known and 0 < len(words) <= len(argv) and all(map(fnmatchcase, argv, words)))


def grant_covers(grant: Grant, argv: Sequence[str]) -> bool:
    if grant.kind not in ("command", "prefix"):
        return False
    covered = argv if grant.kind == "command" else argv[: len(shlex.split(grant.subject))]
    return not any(isinstance(word, Unknown) for word in covered) and shlex.join(covered) == grant.subject


def grant_for(argv: Sequence[str]) -> Grant | None:
    """What to offer: a prefix where that names one job, else just this command, and nothing that can run anything."""
    length = _prefix_length(argv)
    covered = argv[:length] if length else argv
    if length is None or any(isinstance(word, Unknown | Found) for word in covered):
        return None
    return Grant("prefix" if length else "command", shlex.join(covered))


def _prefix_length(argv: Sequence[str]) -> int | None:
    """0 where only the very same command may be covered."""
    name = program_name(argv[0])
    verbs = list(takewhile(re.compile(r"[a-z][\w:-]*").fullmatch, argv[1:3]))
    if "=" in argv[0] and len(argv) > 1:  # a variable that is set for the command
        inner = _prefix_length(argv[1:])
        return inner and 1 + inner
    if name in _RUN_ANYTHING:
        return None
    if name == "wterm":  # allowing `wterm pane list` must not allow `wterm pane run`
        return 0
    if name == "git":
        return (0 if verbs[0] in _OPEN_ENDED_GIT else 2) if verbs else None
    if name == "npx" or (name in RUNNERS and verbs[:1] in (["run"], ["exec"], ["x"], ["dlx"])):
        start = 1 if name == "npx" else 2
        if len(argv) == start or argv[start].startswith("-"):
            return None
        if name in ("npm", "pnpm", "yarn") and verbs[0] == "run":
            return 3
        inner = _prefix_length(argv[start:])
        return inner and start + inner
    if name in _HAVE_SUBCOMMANDS and verbs:
        return 0 if _OPEN_ENDED & set(verbs[-1:] + verbs[:1]) else 1 + len(verbs)
    if name in SHELLS or _INTERPRETER.fullmatch(name):
        if name.startswith("python") and len(argv) > 2 and argv[1] == "-m":
            inner = _prefix_length(argv[2:])
            return inner and 2 + inner
        return 2 if len(argv) > 1 and not argv[1].startswith(("-", "+", "/")) and "." in argv[1] else None
    is_own_script = "/" in argv[0] and not argv[0].startswith("/") and name not in CHECKS
    return int(name in _ONE_JOB or is_own_script)
