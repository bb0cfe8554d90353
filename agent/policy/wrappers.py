"""Programs that run another command, which their arguments name."""

import re
from collections.abc import Iterator, Sequence

from agent.policy.programs.options import names

SHELLS = names("sh bash zsh dash ash ksh mksh fish csh tcsh nu pwsh")
RUNNERS = names("uv poetry pipenv pdm hatch pipx conda pixi bundle npm pnpm yarn mise direnv")

_AFTER_AN_OPERAND = names("taskset flock chroot ssh runuser setarch direnv")
WRAPPERS = _AFTER_AN_OPERAND | names("""env sudo doas pkexec command builtin exec time coproc nohup nice ionice chrt
    timeout gtimeout stdbuf unbuffer setsid xargs busybox strace ltrace valgrind unshare nsenter fakeroot caffeinate
    npx bunx uvx xcrun xvfb-run systemd-run entr watch parallel !""")
TAKE_SCRIPTS = SHELLS | names("eval source . su script trap alias env watch parallel ssh flock tmux screen")

_RUNS_WHAT_FOLLOWS = {
    "find": ("-exec", "-execdir", "-ok", "-okdir"),
    "fd": ("-x", "-X", "--exec", "--exec-batch"),
    "git": ("run", "foreach", "--exec", "-x"),
    **dict.fromkeys(RUNNERS, ("run", "exec", "dlx", "x")),
}


def program_name(word: str) -> str:
    return word.rpartition("/")[2].lower()


def handed_on(argv: Sequence[str]) -> Iterator[list[str] | str]:
    """Each argument list or script that the command may run. Not knowing every wrapper's options, it gives too many."""
    name, words = program_name(argv[0]), list(argv[1:])
    if name == "command" and words[:1] in (["-v"], ["-V"]):
        return
    if name in WRAPPERS:
        yield from _commands_in(words, name in _AFTER_AN_OPERAND)
    if name == "eval":
        yield " ".join(words)
    elif name == "alias":
        yield from (word.partition("=")[2] for word in words)
    elif name in TAKE_SCRIPTS:
        yield from (re.sub(r"^(-S|--[\w-]+=)", "", word) for word in words if name != "env" or " " in word)
    if name in SHELLS:  # sh -c '"$@"' name COMMAND
        yield from (words[at + 2 :] for at, word in enumerate(words) if re.search(r"\$\{?[@*]", word))
    if name == "wterm" and "pane" in words[:1]:  # `run` and `send` type these at a prompt
        yield from (" ".join(words[at:]) for at in range(3, min(len(words), 10)))
    if name.startswith("python") and "-m" in words:
        yield words[words.index("-m") + 1 :]
    for at in (at for at, word in enumerate(words) if word in _RUNS_WHAT_FOLLOWS.get(name, ())):
        following = words[at + 1 : at + 200]
        command = following[: following.index(";")] if ";" in following else following
        yield from _commands_in(command, name in _AFTER_AN_OPERAND)
        yield from following[:1] if name == "git" else ()


def _commands_in(words: list[str], has_own_operand: bool) -> Iterator[list[str]]:
    for at, word in enumerate(words[:50]):
        if word.startswith("-") or re.fullmatch(r"\w+=.*|[\d.]+[smhd]?|\{\}", word, re.DOTALL):
            continue
        yield words[at:]
        # After an option, it may have been that option's value.
        if at == 0 or not words[at - 1].startswith("-"):
            if not has_own_operand:
                return
            has_own_operand = False
