"""Programs that take a script: sed, awk and jq. Only a part of each language is let through."""

import re
from collections.abc import Sequence

from agent.policy.programs.options import certain, read_arguments
from agent.policy.scope import NotReadOnly, Scope

MAX_SCRIPT_CHARACTERS = 5_000

_SED = "-nErsuz -e: --quiet --silent --regexp-extended --separate --null-data --posix --expression:"


def _sed_regex(delimiter: str) -> str:
    # In brackets the delimiter is an ordinary character, and so is a backslash. Only some agree on a mix of the two.
    bracket = rf"\[\^?+\]?+(?>(?:\[:\w+:\]|\\(?![\]\[]|{delimiter})|(?!\[[:.=])[^\]\\\n])*)\]"
    return rf"(?>(?:\\[^\nc]|{bracket}|(?!{delimiter})[^\\\[\n])*)"  # before Python 3.11.5, `*+` on a group errs


_ADDRESS = rf"(?:\d+(?:~\d+)?|\$|/{_sed_regex('/')}/I?)"
_SED_COMMAND = re.compile(
    rf"""[\s;]*+ (?:{_ADDRESS}(?:\ *,\ *(?:{_ADDRESS}|[+~]\d+))?)? \ *+!?\ *+
    (?: \{{ | (?: [}}=dDgGhHnNpPxz] | [lqQ]\d* | y/[^\\/\n\[]*+/[^\\/\n\[]*+/
              | s(?P<d>[/|#,:@!%_~=+]) {_sed_regex("(?P=d)")} (?P=d)
                (?>(?:\\[^\nc]|(?!(?P=d))[^\\\n])*) (?P=d) [gpiImM\d]*+ )
              \ *+(?=[;\n}}]|\Z) [\s;]*+ )""",
    re.VERBOSE | re.ASCII,
)

# In the awk of macOS, `system` needs no parentheses, and then runs each line.
_AWK_REACHES_OUT = re.compile(r"system|getline|ENVIRON|ARG[VC]|PROCINFO|SYMTAB|FUNCTAB|extension|@[a-zA-Z_\s]|\\\n")
_JQ = """-acCejMnrRsS --raw-output --join-output --compact-output --slurp --null-input --raw-input --sort-keys --tab
    --exit-status --ascii-output --monochrome-output --color-output --stream --indent="""


def _script(word: str) -> str:
    if len(certain(word)) > MAX_SCRIPT_CHARACTERS:
        raise NotReadOnly("its script is too long to check")
    return word


def check_sed(scope: Scope, argv: Sequence[str]) -> None:
    given = read_arguments(scope, argv, _SED)
    scripts, files = given.values("-e --expression"), given.operands
    if not scripts:
        scripts, files = files[:1], files[1:]
    elif given.late:  # BSD sed would take the first operand for the script
        raise NotReadOnly("it is unclear which argument is the script of `sed`")
    for script in map(_script, scripts):
        at = 0
        while at < len(script):
            if not (command := _SED_COMMAND.match(script, at)):
                raise NotReadOnly("the `sed` script may do more than print")
            at = command.end()
    for name in files:
        scope.reads(name)


def check_awk(scope: Scope, argv: Sequence[str]) -> None:
    given = read_arguments(scope, argv, "-F: -v=", options_first=True)
    script, *files = given.operands or [""]
    # A quote inside a /regex/ opens no string, so strings can be told apart only where there is no slash.
    code = _script(script) if re.search("[/#]", script) else re.sub(r'"(?:[^"\\\n]|\\.)*"', '""', _script(script))
    after_print = code.partition("print")[2].replace("||", "").replace(">=", "")
    if _AWK_REACHES_OUT.search(script) or re.search("[>|]", after_print):
        raise NotReadOnly("the `awk` script may do more than print")
    for name in [*files, *given.values("-v")]:
        if name.startswith(("-", "ARG")):
            raise NotReadOnly(f"`awk {name}` is not known to be harmless")
    for name in files:
        scope.reads(name)


def check_jq(scope: Scope, argv: Sequence[str]) -> None:
    words = list(argv)
    while at := next((at for at, word in enumerate(words) if word in ("--arg", "--argjson")), 0):
        if any(certain(word).startswith("-") for word in words[at + 1 : at + 3]) or "--" in words[:at]:
            raise NotReadOnly("the value of `jq --arg` looks like an option")
        del words[at : at + 3]
    script, *files = read_arguments(scope, words, _JQ).operands or ["."]
    if re.search(r"\bENV\b|(?<![.\w])(env|import|include|modulemeta)\b", _script(script)):
        raise NotReadOnly("the `jq` filter may read the environment or other files")
    for name in files:
        scope.reads(name)
