"""Programs that run another command, which their arguments name."""

import re
from collections.abc import Iterator, Sequence

SHELLS = {"sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "fish", "csh", "tcsh", "nu", "pwsh"}

# Each with the number of its own operands that stand before the command.
WRAPPERS = {
    **dict.fromkeys(("env", "sudo", "doas", "pkexec", "command", "builtin", "exec", "time", "coproc", "nohup"), 0),
    **dict.fromkeys(("nice", "ionice", "chrt", "timeout", "gtimeout", "stdbuf", "unbuffer", "setsid", "xargs"), 0),
    **dict.fromkeys(("busybox", "strace", "ltrace", "valgrind", "unshare", "nsenter", "fakeroot", "caffeinate"), 0),
    **dict.fromkeys(("npx", "bunx", "uvx", "xcrun", "xvfb-run", "systemd-run", "entr", "watch", "parallel", "!"), 0),
    **dict.fromkeys(("taskset", "flock", "chroot", "ssh", "runuser", "setarch"), 1),
}
RUNNERS = {
    "uv",
    "poetry",
    "pipenv",
    "pdm",
    "hatch",
    "pipx",
    "conda",
    "pixi",
    "bundle",
    "npm",
    "pnpm",
    "yarn",
    "mise",
    "direnv",
}

_TAKE_SCRIPTS = {
    *SHELLS,
    "eval",
    "su",
    "script",
    "trap",
    "alias",
    "env",
    "watch",
    "parallel",
    "ssh",
    "flock",
    "npx",
    "tmux",
}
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
        yield from _commands_in(words, WRAPPERS[name])
    if name in _TAKE_SCRIPTS:
        yield " ".join(words) if name == "eval" else ""
        yield from (
            re.sub(r"^(-S|--?[\w-]+=|\w+=(?=\S+ ))?", "", word) if name in ("env", "alias", "su") else word
            for word in words
        )
    if name == "alias":
        yield from (word.partition("=")[2] for word in words)
    if name in SHELLS:  # sh -c '"$@"' name COMMAND
        yield from (words[at + 2 :] for at, word in enumerate(words) if re.search(r"\$\{?[@*]", word))
    if name.startswith("python") and "-m" in words:
        yield words[words.index("-m") + 1 :]
    for at in (at for at, word in enumerate(words) if word in _RUNS_WHAT_FOLLOWS.get(name, ())):
        following = words[at + 1 :]
        yield from _commands_in(following[: following.index(";")] if ";" in following else following, name == "direnv")
        yield from following[:1] if name == "git" else ()


def _commands_in(words: list[str], own_operands: int) -> Iterator[list[str]]:
    for at, word in enumerate(words[:30]):
        if word.startswith("-") or re.fullmatch(r"\w+=.*|[\d.]+[smhd]?|\{\}", word, re.DOTALL):
            continue
        yield words[at:]
        # After an option, it may have been that option's value.
        if at == 0 or not words[at - 1].startswith("-"):
            if not own_operands:
                return
            own_operands -= 1
