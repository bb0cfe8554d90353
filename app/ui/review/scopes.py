"""Names the function or section that a line is in. It goes by indentation, since the window loads no parser."""

import re
from collections.abc import Collection, Sequence

_KEYWORDS = (
    r"def|defp|defmodule|class|func|fn|fun|function\*?|sub|impl|struct|enum|trait|interface|type|mod|module|object"
)
_DEFINITION = re.compile(
    rf"""(?:[\w@()]+\ ){{0,4}}?(?:{_KEYWORDS})(?:<.{{0,80}}?>)?\ +
         (?:\(\w*\ ?\*?(?P<owner>\w+)[^)]*\)\ )?(?P<name>\w[\w.:$!?]*)
       | (?:export\ )?(?:const|let|var)\ (?P<bound>[\w$]+)\b.*(?:=>|\bfunction\b)
       | (?:describe|it|test)[.\w]*[(\ ]["'`](?P<test>[^"'`]+)""",
    re.VERBOSE,
)
# As C, Java and JavaScript write one: a type before its name, or a brace after its parameters.
_SIGNATURE = re.compile(r"(?P<type>(?:[\w<>\[\],.*&:?]+ +){0,6})[*&]*(?P<name>[\w:~$]+) ?\((?P<rest>[^;]*)")
_STATEMENTS = re.compile(
    r"(if|elif|else|for|foreach|while|switch|match|case|catch|return|await|yield|new|throw|with|using|go|defer)\b"
)
_NO_SCOPE = re.compile(r"$|[{)#*]|//|/\*|\w+:$(?<!else:)(?<!try:)")
_HEADING = re.compile(r"#{1,6} +(.+)")
_LONGEST = 300


def scopes_at(path: str, lines: Sequence[str], rows: Collection[int]) -> dict[int, str]:
    """For each of these rows, counted from 0."""
    is_prose, has_braces = path.endswith((".md", ".markdown")), not path.endswith((".py", ".pyi", ".rb"))
    around: list[tuple[int, str]] = []  # the indentation and the name of each
    found, is_fenced = {}, False
    for row, line in enumerate(lines[: max(rows, default=-1) + 1]):
        text = line[:_LONGEST].strip().removeprefix("\ufeff")
        if is_prose:
            is_fenced ^= text.startswith("```")
            around = [(0, heading[1])] if not is_fenced and (heading := _HEADING.match(text)) else around
        elif not _NO_SCOPE.match(text):
            depth = len(line[:_LONGEST].expandtabs(4)) - len(line[:_LONGEST].expandtabs(4).lstrip())
            while around and around[-1][0] >= depth:
                around.pop()
            around += [(depth, name)] if (name := _defined_by(text, has_braces)) else []
        if row in rows:
            found[row] = ".".join(name for _, name in around[-3:])
    return found


def _defined_by(text: str, has_braces: bool) -> str:
    if _STATEMENTS.match(text):
        return ""
    if found := _DEFINITION.match(text):
        return ".".join(filter(None, found.groups())).rstrip(":")
    if has_braces and (found := _SIGNATURE.fullmatch(text)):
        return found["name"] if found["type"] or re.search(r"\)[^()=]*\{$", found["rest"]) else ""
    return ""
