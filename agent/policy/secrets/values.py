"""Picks the secret values out of a file, an environment or a command line.

One lenient reader serves dotenv, JSON, YAML, TOML, INI, HCL, XML and properties. Parsers would give up on a file with
a typo or a template in it, and would not tell how a value is spelled in the file, which is how tools print it.
"""

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import PurePath
from typing import NamedTuple
from urllib.parse import quote, unquote

from agent.policy.secrets.shapes import MASK, is_placeholder, looks_random, shapes_in

# Any secret name holds one of these, in lower case. A text with none need not be parsed.
HINT = re.compile("pass|pw|secret|token|key|cred|auth|salt|pepper|dsn|webhook|pat\\b")

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET = re.compile(
    r"""\w*(passw(or)?d|passphrase|passcode|secret|token|credential|(api|access|secret|private|master|license)key)s?
      | (db|ssh|smtp|store|key)?(pass|pwd?) | keys? | creds | auth(orization)? | salt | pepper | dsn | pat | webhook""",
    re.VERBOSE,
)
# A name that ends so tells of a secret, and holds none.
_ABOUT = re.compile(
    r"""file(name)? | path | dir | ur[il] | endpoint | host | port | domain | sock | name | user(name)? | e?mail | id
      | type | mode | method | provider | backend | driver | helper | command | cmd | header | prefix | field | label
      | length | size | count | limit | rounds | ttl | timeout | expir\w+ | lifetime | at | in | seconds | minutes
      | enabled? | required | policy | alg(orithm)? | format | version | region | scopes? | issuer | audience | days
      | env | var | stdin | fd""",
    re.VERBOSE,
)
_NO_SECRET = re.compile(r"\b((pub(lic)?|primary|foreign|sort|partition|cache|config|short|hot) key|(max|min|use)\b)")


def is_secret_name(name: str) -> bool:
    words = [word.lower() for word in _WORD.findall(name)]
    if not any(map(_SECRET.fullmatch, words)) or _NO_SECRET.search(" ".join(words)):
        return False
    return not _ABOUT.fullmatch(words[-1]) or words[-2:] in (["webhook", "url"], ["secret", "id"])


def is_vague(name: str) -> bool:
    """A `key` or an `auth` is as often something else, so its value has to look the part."""
    return name.lower().strip("-") in ("key", "keys", "auth", "pass", "tokens")


SHORTEST = 8
_MAX_BARE_LINES = 20  # a longer tokens.txt is a vocabulary


class Value(NamedTuple):
    text: str
    lead: str = ""  # if given, the value is masked only after this: its key, as the file spells it


_NAME = r"(?P<name>[\w.:-]{1,100})"
_PAIR = re.compile(r"""(?<![\w.-])(?P<name>[\w.-]{1,100}+)["'\]]{0,2}[ \t]*+(?:=>|[:?]=|=|:(?!//))[ \t]*""")
_ELEMENT = re.compile(rf"<{_NAME}(?:\s[^<>]{{0,300}})?(?<!/)>")
_ITEM = re.compile(r"(?m)^[ \t]*- +")
# The other ways in which a name comes before its value.
_LEADS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""(?:name|key)["']?\s*[:=]\s*["']?{_NAME}["']?[,\s]+["']?\w{{0,9}}value["']?\s*[:=][ \t]*""",
        rf"""(?:name|key)=["']{_NAME}["'][^<>]{{0,200}}(?<!/)>(?:\s*<value>)?""",
        rf"<(?:name|key)>{_NAME}</\w+>\s*<(?:value|string)>",
        rf""""{_NAME}"\s*:?\s*\{{[^{{}}]{{0,500}}?\b(?:default|value)"?\s*[:=]\s*""",
        r"(?<![\w.-])(?P<name>\w{1,100}+) ?: ?&?(?:str|final)\S{0,20} = ",
        rf"""\(\s*["']{_NAME}["']\s*,\s*(?=["'])""",
        rf"(?m:^[ \t]*(?:env |set -\w+ |setenv |machine .* )?{_NAME}[ \t]+(?=[^\s=:]\S*$))",
    )
]
_QUOTED = re.compile(
    r"""\"\"\"(.{0,20000}?)\"\"\" | '''(.{0,20000}?)''' | <<-?(?P<end>\w+)\n((?:(?!<<).){0,20000}?)\n\s*(?P=end)
      | "((?:\\.|[^"\\]){0,20000}+)" | '((?:''|[^']){0,20000}+)' | `([^`]{0,20000}+)`""",
    re.VERBOSE | re.DOTALL,
)
_TEXT_OF_ELEMENT = re.compile(r"\s*<!\[CDATA\[(.{0,20000}?)\]\]>|([^<]{0,20000})", re.DOTALL)
_BRACKETS = re.compile(r"\[[^\[\]]{0,20000}\]|\{[^{}]{0,20000}\}")
_BEFORE_A_KEY = re.compile(r"""[\s#;-]*(?:(?:export|set|ENV|ARG) +)?["']?(?:\S*[/:])?""")
_REST_OF_LINE = re.compile(r"((?:\\\n|[^\n]){0,20000}?)(?:[ \t]+(?:#|;|//).*)?$", re.MULTILINE)
_YAML_TAG = re.compile(r"(?<=: )(?:!!?|&)[\w-]+ +")
_EXPRESSION = re.compile(r"(await )?[a-z_][\w.]*[(\[].*[)\]]|(self|this|var|local|process\.env|settings)\.[\w.]+")
_BARE_WORD = re.compile(r"""[^\s,;&"'<>}]{0,20000}""")
_LONG_WORD = re.compile(r"[\w+/~.-]{16,}+={0,2}+(?![ \t]*[=:])")
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|rb|php|go|rs|java|kts?|swift|cs|c|h|cpp|exs?|lua|dart|tf)$")
_ORDINARY = re.compile(
    r"""true | false | yes | no | on | off | null | none | nil | undefined | basic | bearer | string | [\W\d]{0,3}
      | development | production | staging | disabled | enabled | required | optional | postgres(ql)? | password
      | [\^~]?\d+\.\d+\.\d+ | (\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?/?""",
    re.VERBOSE | re.IGNORECASE,
)
_SHELL_WORD = r"""(?P<value>"[^"\n]*"|'[^'\n]*'|[^\s"'`;&|<>()]+)"""
_IN_COMMANDS = [
    re.compile(pattern)
    for pattern in (
        rf"(?<![\w.-])(?P<name>[\w.-]{{1,100}}+)={_SHELL_WORD}",
        rf"(?<!\S)(?:--|set +-\w+ +|setenv +|config\w* +set +)(?P<name>[\w./:-]{{1,100}}) +(?!-){_SHELL_WORD}",
        r"""["'](?P<name>[\w-]{1,100})"?: *"?(?:(?:Bearer|Basic|[Tt]oken) )?(?P<value>[^\s"']+)""",
        rf"\b(?:(?:mysql\w*|mariadb)\b.{{0,300}}? -p|(?:sshpass|login)\b.{{0,300}}? -p ?){_SHELL_WORD}",
        rf"\bredis-cli\b.{{0,300}}? -a {_SHELL_WORD}",
        r"""\bcurl\b.{0,300}? (?:-u|--user)[ =]?["']?[^\s:]*:(?P<value>[^\s"']+)""",
    )
]


def values_in_variables(env: Mapping[str, str]) -> Iterator[Value]:
    for name, value in env.items():
        yield from _by_shape(value)
        if is_secret_name(name) and name != "PWD":
            yield from _spellings(value, f"{name}=")
            yield from _named(value, quoted_only=False)


def values_in_command(command: str) -> Iterator[Value]:
    """Passwords and keys that a command line gives to variables, options and headers."""
    for pattern in _IN_COMMANDS:
        for found in pattern.finditer(command):
            name, value = found.groupdict().get("name", "password"), found["value"].strip("\"'")
            if is_secret_name(name) and (looks_random(value) or not is_vague(name)):
                yield from _spellings(value, found[0][: found[0].rfind(value)])


def values_in_file(name: str, content: bytes, *, is_secret: bool, is_ours: bool = False) -> Iterator[Value]:
    """Those of secret-named keys and, of a secret file, all others too. In wterm's settings, `key` is one."""
    if b"\0" in content[:8000]:
        return
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    path = PurePath(name)
    is_code = bool(_CODE.search(name))
    named = list(_named(text, is_code, is_ours))
    yield from named
    yield from _by_shape(text)
    if is_secret and ".tfstate" not in path.name:  # which holds every name and id of a whole system
        yield from _all_values(text)
    lines = text.strip().split("\n", _MAX_BARE_LINES)
    labels = (path.stem, path.suffix, path.parent.name)
    if path.name.endswith("pgpass"):
        yield from (one for line in text.split("\n") for one in _spellings(line.split(":", 4)[-1]))
    elif len(lines) <= _MAX_BARE_LINES and not named and not is_code and any(map(is_secret_name, labels)):
        for line in lines:  # of a file such as secrets/db_password.txt
            yield from _spellings(line) if len(lines) == 1 or re.fullmatch(r"[^\s=:<\[#]+=*", line.strip()) else ()


def _by_shape(text: str) -> Iterator[Value]:
    """So that a connection string's password, or a line of a key, is known where it shows alone."""
    for start, end in shapes_in(text):
        yield from _spellings(text[start:end])


def _named(text: str, quoted_only: bool, takes_vague: bool = False) -> Iterator[Value]:
    if not HINT.search(text.lower()):
        return
    is_wanted = cache(is_secret_name)
    for pattern in (_PAIR, _ELEMENT, *_LEADS):
        read_to = 0
        for lead in pattern.finditer(text):
            if lead.start() < read_to or not is_wanted(lead["name"]):
                continue
            values, end = _read(text, lead, quoted_only)
            # A value may hold pairs of its own, as a connection string does. Looking into long ones would be slow.
            read_to = end if end - lead.end() > 300 else 0
            # Two words on a line may be prose, and what is nested under `secrets` may be a name.
            is_unsure = (is_vague(lead["name"]) and not takes_vague) or pattern is _LEADS[-1]
            for value in values:
                if looks_random(value) or not is_unsure:
                    before = text[lead.start() : text.find(value, lead.end())] if "\n" not in value else ""
                    yield from _spellings(value, before if len(before) < 200 and "\n" not in before else "")
            for value in _nested(text, lead):
                yield from _spellings(value) if looks_random(value) else ()


def _all_values(text: str) -> Iterator[Value]:
    yield from (Value(word) for word in _LONG_WORD.findall(text) if looks_random(word))
    text = re.sub(r"(?m)^[ \t]*[#;].*", "", text)
    for pattern in (_PAIR, _ELEMENT, _ITEM):
        at = 0
        while lead := pattern.search(text, at):
            values, at = _read(text, lead, quoted_only=False)
            for value in values:
                yield from () if pattern is _ITEM and _PAIR.match(value) else _spellings(value)
    for found in re.finditer(r"\bpassword\s+(\S+)", text):  # .netrc
        yield from _spellings(found[1]) if found[1][0] not in ":=" else ()


def _read(text: str, lead: re.Match[str], quoted_only: bool) -> tuple[list[str], int]:
    """The value after a lead, or those of a list, and where that ends."""
    at = lead.end()
    if lead[0].endswith(">") and not lead[0].endswith("=>"):
        return [_content(_TEXT_OF_ELEMENT.match(text, at))], at
    if tag := _YAML_TAG.match(text, at):
        at = tag.end()
    if quoted := _QUOTED.match(text, at):
        return [_content(quoted)], quoted.end()
    if (brackets := _BRACKETS.match(text, at)) and (inside := [*_QUOTED.finditer(brackets[0])]):
        return [_content(one) for one in inside if brackets[0][0] == "[" and "{" not in brackets[0]], at
    if quoted_only:
        return [], at
    before = text[max(0, lead.start() - 200) : lead.start()].rpartition("\n")[2]
    rest = _BEFORE_A_KEY.fullmatch(before) and _REST_OF_LINE.match(text, at)
    if not rest:
        word = _BARE_WORD.match(text, at)
        return ([word[0]], word.end()) if word else ([], at)
    if re.fullmatch(r"[|>][+-]?\d?", rest[1]):
        return [_indented(text, lead)], at
    if re.fullmatch(r"[{\[]|[{\[].*[ :].*[{\[}\]],?", rest[1]):  # a table or a list
        return [], at
    value = rest[1].replace("\\\n", "\n").rstrip(",;")
    if _EXPRESSION.fullmatch(value) and not looks_random(value):
        return [], rest.end()
    first = value.partition(" ")[0]  # as in `TOKEN=… make deploy`
    return [value, first] if lead[0].endswith("=") and looks_random(first) else [value], rest.end()


def _content(found: re.Match[str] | None) -> str:
    return found[found.lastindex or 0] if found else ""


def _indented(text: str, lead: re.Match[str]) -> str:
    """The lines below a lead that belong to it, in YAML."""
    line = text[max(0, lead.start() - 200) : lead.end()].rpartition("\n")[2]
    depth = len(line) - len(line.lstrip(" -"))
    below = re.compile(rf"[^\n]{{0,200}}((?:\n(?: {{{depth}}}(?: |- ).*)?$){{0,200}})", re.MULTILINE)
    return _content(below.match(text, lead.end()))


def _nested(text: str, lead: re.Match[str]) -> Iterable[str]:
    brackets = _BRACKETS.match(text, lead.end())
    inside = brackets[0] if brackets else _indented(text, lead) if text.startswith("\n", lead.end()) else ""
    return (word for word in re.findall(r"""[^\s"',\[\]{}]+""", inside) if not word.endswith(":"))


def _spellings(value: str, lead: str = "") -> Iterator[Value]:
    """Each line of a value: as it is written, as a program reads it, and as JSON or an address would carry it."""
    if is_placeholder(value := value.strip()) or _ORDINARY.fullmatch(value):
        return
    forms = {value, unquote(value), html.unescape(value), value.replace("''", "'"), re.sub(r"\\(\W)", r"\1", value)}
    with suppress(ValueError):
        forms = {*forms, json.loads(f'"{value}"', strict=False)}
    if lead and "\n" not in value:
        yield Value(value, lead)
    for line in {line.strip() for form in forms for line in form.split("\n")}:
        if len(line) >= SHORTEST and line not in MASK and MASK not in line and not line.startswith("-----"):
            yield from map(Value, {line, json.dumps(line)[1:-1], quote(line, safe="", errors="replace")})
