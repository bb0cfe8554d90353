"""Deny rules. They see through lists, substitutions, variables and wrappers, as far as the text alone tells."""

import re
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from agent.policy.rules import words_of_rule
from agent.policy.shell import nodes
from agent.policy.shell.expansion import MAX_ALTERNATIVES, Unknown, expand, expand_whole
from agent.policy.shell.nodes import Part, Simple, Unparsable, Word
from agent.policy.shell.parser import parse
from agent.policy.wrappers import SHELLS, handed_on, program_name

MAX_DEPTH = 8
MAX_SECONDS = 3

_SYNONYMS = {"-R": "-r", "--recursive": "-r", "--force": "-f"}
_GIT_OPTIONS_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}


def denying_rule(command: str, rules: Sequence[str], env: Mapping[str, str], aliases: Mapping[str, str]) -> str | None:
    """The first rule that names something that the command would run. `aliases` are git's."""
    # `make deploy:*` names `make deploy:web` here, and `make deploy` in other tools. Either may be meant.
    wanted = [(rule, words) for rule in rules for it in {rule, rule.removesuffix(":*")} if (words := words_of_rule(it))]
    whole = " ".join(command.split())
    if rule := next((rule for rule in rules if "|" in rule and fnmatchcase(whole, f"*{rule.strip()}*")), None):
        return rule
    seeing = _CommandCollector(env, aliases, [words[0] for _, words in wanted])
    for argv in seeing.script(command, 0):
        if rule := next((rule for rule, words in wanted if _names(words, argv)), None):
            return rule
    return None


def commands_in(command: str, programs: Sequence[str] = ()) -> list[list[str]]:
    """Each argument list that it may run. Where it cannot be parsed, only those of `programs` are found."""
    return list(_CommandCollector({}, {}, list(programs)).script(command, 0))


def _is_program(pattern: str, word: str) -> bool:
    # Either may have wildcards, as /bin/r? does. Letter case does not count, as it does not on macOS.
    wanted, name = program_name(pattern), program_name(word)
    return fnmatchcase(name, wanted) or (len(name) < 100 and bool(name.strip("*")) and fnmatchcase(wanted, name))


def _names(rule: Sequence[str], argv: Sequence[str]) -> bool:
    """The rule's options may come anywhere, bundled or abbreviated. Its other words must come in its order."""
    if not _is_program(rule[0], argv[0]):
        return False
    wanted, given = [word for word in rule[1:] if not word.startswith("-")], list(argv[1:])
    if wanted and program_name(argv[0]) == "git":  # `git stash push` is no `git push`
        given = given[git_subcommand_at(argv) - 1 :]
        if not given or not fnmatchcase(given[0], wanted[0]):
            return False
    operands = (word.rstrip("/") or word for word in given)
    in_order = all(any(fnmatchcase(word, pattern.rstrip("/") or pattern) for word in operands) for pattern in wanted)
    return in_order and all(_has_option(word, argv) for word in rule[1:] if word.startswith("-"))


def _has_option(wanted: str, argv: Sequence[str]) -> bool:
    given = {word for word in argv[1:] if word.startswith("-")}
    if any(fnmatchcase(word, wanted) or word.partition("=")[0] == wanted for word in given):
        return True
    long = {word.partition("=")[0] for word in given if word.startswith("--") and len(word) > 2}
    if any(map(wanted.startswith, long)):
        return True
    letters = {f"-{letter}" for word in given if not word.startswith("--") for letter in word[1:]}
    letters |= {name for name in _SYNONYMS if any(map(name.startswith, long))}
    needed = [wanted] if wanted.startswith("--") else [f"-{letter}" for letter in wanted[1:]]
    return {_SYNONYMS.get(name, name) for name in needed} <= {_SYNONYMS.get(name, name) for name in letters}


def git_subcommand_at(argv: Sequence[str]) -> int:
    at = 1
    while at < len(argv) and argv[at].startswith("-"):
        at += 1 + (argv[at] in _GIT_OPTIONS_WITH_VALUE)
    return at


class _CommandCollector:
    """Lists every argument list that a script may come to run."""

    def __init__(self, env: Mapping[str, str], aliases: Mapping[str, str], programs: list[str]) -> None:
        self._values: dict[str, list[str]] = {name: [value] for name, value in env.items()}
        self._aliases, self._programs = dict(aliases), programs
        self._seen: set[str | tuple[str, ...]] = set()
        self._deadline = time.monotonic() + MAX_SECONDS

    def script(self, text: str, depth: int) -> Iterator[list[str]]:
        if text in self._seen:
            return
        self._seen.add(text)
        try:
            if depth > MAX_DEPTH:
                raise Unparsable
            things = list(nodes.walk(parse(text)))
        except (Unparsable, RecursionError):
            yield from self._crudely(text)
            return
        printed, feeds_a_shell = list[str](), False
        # A function or `set --` may run its arguments.
        forwards = any(isinstance(thing, nodes.Variable) and thing.name in "@*1" for thing in things)
        for thing in things:
            if time.monotonic() > self._deadline:
                yield from self._crudely(text)
                return
            if isinstance(thing, nodes.For):
                self._values[thing.name] = [value for argv in self._readings(thing.words) for value in argv]
            elif isinstance(thing, nodes.Redirect) and thing.operator == "<<<":
                printed += self._wholes(thing.target)
            elif isinstance(thing, Simple):
                for name, word in filter(None, map(Word.assignment, thing.words)):
                    self._values[name] = self._wholes(word) + self._values.get(name, [])
                for argv in self._readings(thing.split()[1]):
                    for command in self._command(["exec", "--", *argv] if forwards else argv, depth):
                        name = program_name(command[0])
                        printed += [" ".join(command[1:]), *command[1:]] if name in ("echo", "printf") else []
                        feeds_a_shell |= name in (*SHELLS, "source", ".", "ssh") and "-c" not in command
                        yield command
        for line in printed if feeds_a_shell else ():
            yield from self.script(line.replace("\\n", "\n"), depth + 1)

    def _command(self, argv: list[str], depth: int) -> Iterator[list[str]]:
        # What cannot be known may be nothing at all, as in `$(true) rm`.
        argv = argv[next((at for at, word in enumerate(argv) if not isinstance(word, Unknown)), len(argv)) :]
        if not argv or tuple(argv) in self._seen:
            return
        self._seen.add(tuple(argv))
        yield argv
        if depth > MAX_DEPTH:
            yield from self._crudely(" ".join(argv))
            return
        if program_name(argv[0]) == "git":
            yield from self._through_alias(argv, depth)
        for inner in handed_on(argv):
            yield from self.script(inner, depth + 1) if isinstance(inner, str) else self._command(inner, depth + 1)

    def _through_alias(self, argv: list[str], depth: int) -> Iterator[list[str]]:
        at = git_subcommand_at(argv)
        self._aliases |= dict(word[6:].partition("=")[::2] for word in argv[:at] if word.startswith("alias."))
        if at < len(argv) and (meaning := self._aliases.get(argv[at])):
            text = meaning[1:] if meaning.startswith("!") else f"git {meaning}"
            yield from self.script(f"{text} {shlex.join(argv[at + 1 :])}", depth + 1)

    def _crudely(self, text: str) -> Iterator[list[str]]:
        """Where the structure is unclear, any word may start a command."""
        for piece in re.split(r"[;&|()`\n]", re.sub(r"""\\\n|\$?['"]|\\""", "", text)):
            words = re.findall(r"[^\s<>{},]+", piece)
            starts = (at for at, word in enumerate(words) if any(_is_program(name, word) for name in self._programs))
            yield from (words[at : at + 200] for at in starts)

    def _choices(self, words: Sequence[Word]) -> range:
        """Each reading takes the nth value of every variable."""
        names = {part.name for word in words for part in word.parts if isinstance(part, nodes.Variable)}
        return range(min(max((len(self._values.get(name, ())) for name in names), default=1), MAX_ALTERNATIVES) or 1)

    def _readings(self, words: Sequence[Word]) -> Iterator[list[str]]:
        for nth in self._choices(words):
            yield [argument for word in words for argument in self._expanded(word, nth)]

    def _expanded(self, word: Word, nth: int) -> list[str]:
        arguments = expand(word, lambda part: self._value(part, nth), "~")
        if arguments and isinstance(arguments[0], Unknown):  # what is known of it, such as the rm in $dir/rm
            return expand(word, lambda part: self._value(part, nth) or "", "~") or arguments
        return arguments

    def _wholes(self, word: Word) -> list[str]:
        def whole(nth: int) -> str:
            return expand_whole(word, lambda part: self._value(part, nth) or "", "~") or ""

        return [whole(nth) for nth in self._choices([word])]

    def _value(self, part: Part, nth: int) -> str | None:
        match part:
            case nodes.Variable("IFS"):
                return " "
            case nodes.Variable("HOME"):
                return "~"
            case nodes.Variable(name) if (values := self._values.get(name)) and time.monotonic() < self._deadline:
                return values[min(nth, len(values) - 1)][:10_000]
            case nodes.Computed(text) if default := re.fullmatch(r"\$\{\w+:?[-=]([^$]*)\}", text):
                return default[1]
            case nodes.Substitution(Simple((first, *rest))) if first.text in (
                "echo",
                "printf",
                "which",
                "command",
                "type",
            ):
                words = [argument for word in rest for argument in self._expanded(word, nth)]
                return " ".join(words[1:] if words[:1] in (["-v"], ["-p"], ["-P"], ["-n"], ["%s"]) else words)
        return None
