"""Hides secrets that are known by their shape. Each mask stays on the line of its secret, so line numbers hold."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from common.errors import WtermError

MASK = "[masked secret]"

Span = tuple[int, int]

_TOKENS = (
    r"sk-(?:ant-|proj-|or-|svcacct-|admin-)[\w-]{20,}|sk-(?=[\w-]{0,30}?[A-Za-z\d]{16})[\w-]{20,}",
    r"gh[pousr]_[A-Za-z\d]{20,}|github_pat_\w{22,}|gl(?:pat|rt|dt|ptt)-[\w.-]{20,}|gsk_[A-Za-z\d]{30,}",
    r"A[KS]IA[A-Z\d]{16}\b|AIza[\w-]{30,}|AGE-SECRET-KEY-1[A-Z\d]{50,}|ATATT3[\w=-]{50,}|GOCSPX-[\w-]{20,}",
    r"xox[abeoprs]-[\w-]{10,}|xapp-\d-[\w-]{10,}|xai-[A-Za-z\d]{30,}|ya29\.[\w-]{20,}",
    r"[sr]k_(?:live|test)_[A-Za-z\d]{16,}|whsec_[A-Za-z\d+/=]{24,}|shp(?:at|ss|ca|pa)_[a-f\d]{32}|SG\.[\w-]{16,64}\.[\w-]{16,}",
    r"npm_[A-Za-z\d]{36,}|pypi-AgE[\w-]{30,}|hf_[A-Za-z\d]{30,}|r8_[A-Za-z\d]{30,}|pplx-[A-Za-z\d]{30,}|nvapi-[\w-]{30,}",
    r"do[opr]_v1_[a-f\d]{64}|dckr_pat_[\w-]{20,}|dapi[a-f\d]{32}|hv[sb]\.[\w-]{24,}|lin_api_\w{30,}|tskey-[\w-]{20,}",
    r"wtt_[a-f\d]{64}|(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
)
# The first letters come first, only so that most places are passed over quickly.
_TOKEN = re.compile(rf"(?=[sgAGxyrwSnphdlte])(?:(?<![A-Za-z\d])|(?<=\\[nt]))(?:{'|'.join(_TOKENS)})", re.ASCII)

_HOST = r"@(?!sha\d+:)[\w\[$%{/]"  # `image:tag@sha256:…` has no password
_OPTION = r"""(?:ssl)?p(?:assword|asswd|wd)=(?![\w.]+[(\[])(?P<secret>[^\s;&'"`<>\\]{3,200})"""
_SERVER = "(?:server|host|data source|database|dbname|uid|user id)="
# A secret that is known by the text around it, after words of which the text must hold one for a search to pay.
_PASSWORDS = (
    (["://"], rf"""://(?P<user>[^\s:/'"`\[]{{0,200}}):(?!\d+[?#,])(?P<secret>[^\s/'"`]{{3,500}}){_HOST}"""),
    (
        ["://"],
        rf"(?:sql|postgres|mongodb|srv|rediss?|amqps?)://(?P<user>\w*):(?!\d+/)(?P<secret>[\w+=/]{{8,200}}){_HOST}",
    ),
    (["@tcp(", "@unix("], r"""\b(?P<user>\w{1,64}):(?P<secret>[^\s'"`]{3,200})@(?:tcp|unix)\("""),
    (["jdbc:oracle"], r"jdbc:oracle:\w+:(?P<user>\w+)/(?P<secret>[^\s@]{3,200})@"),
    (["password=", "passwd=", "pwd="], rf"""(?:://|jdbc:)[^\s'"]{{0,500}}?[?&;]{_OPTION}"""),
    (
        ["password=", "pwd="],
        rf"""\b{_SERVER}[^\s'"]{{1,200}}?(?:[ ;][\w ]{{1,30}}=[^\s;'"]{{0,99}}){{0,9}}(?<!,)[ ;]+{_OPTION}""",
    ),
    (["password=", "pwd="], rf"\b{_OPTION}; ?{_SERVER}"),
    (["authorization"], r"""authorization["']?\s?[:=]\s?["']?basic (?P<secret>(?=[\w+/]{0,200}[\d=])[\w+/=]{16,})"""),
)
# These must also look random.
_KEYS = (
    (["://"], rf"://(?P<secret>[\w-]{{16,500}})(?::(?:x-oauth-basic)?)?{_HOST}"),
    (["://"], r"[?&](?:\w{0,20}(?:token|secret)|(?:api|access)[_-]?key|sig)=(?P<secret>[\w%.~+/=-]{16,})"),
    (["hooks.slack.com"], r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    (["authorization"], r"""authorization["']?\s?[:=]\s?["']?(?:bearer|token) (?P<secret>[\w.~+/=-]{16,})"""),
    (["secret_access", "secretaccess"], r"""secret_?access_?key["']?\s?[:=]\s?["']?(?P<secret>[A-Za-z\d/+]{40})"""),
    (["session_token"], r"""session_token["']?\s?[:=]\s?["']?(?P<secret>[A-Za-z\d/+=]{100,})"""),
    (["accountkey=", "sharedaccesskey="], r"(?:account|sharedaccess)key=(?P<secret>[A-Za-z\d/+=]{40,})"),
)
_LEADS = [
    (words, re.compile(pattern, re.IGNORECASE | re.ASCII), patterns is _KEYS)
    for patterns in (_PASSWORDS, _KEYS)
    for words, pattern in patterns
]

_PLACEHOLDER = re.compile(
    r"""\$[A-Z_][A-Z_\d]* | \$[a-z_]+ | (\$[{(] | \#?\{ | %[(s{] | <% | \[masked).* | <.*> | \[.*\] | %\w+% | [*.…x_-]+
      | (?i:(my|your|the|some|db|new|old)?[_-]?(p(ass(w(or)?d)?|wd?)|secret|token|(api[_-]?)?key)(123)?
      | your[_ -][a-z_ -]+ | change[_-]?(me|it|this) | foo | bar | baz | test | example | dummy | redacted | todo
      | x-oauth-basic)""",
    re.VERBOSE,
)
_SAMPLE = re.compile(r"EXAMPLE|[xX]{12}|0{12}|(?i:your[_-](api|key|token|secret))")
_CHANGE_OF_KIND = re.compile(r"(?=[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z](?![a-z]{2}))")

_KEY_EDGE = re.compile(r"-----(BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_BASE64 = r"(?:(?<![A-Za-z\d+/\\])|(?<=\\n))[A-Za-z\d+/]"
_KEY_LINE = re.compile(_BASE64 + r"{40,}={0,2}")
_KEY_LAST_LINE = re.compile(_BASE64 + r"""{4,}+={0,2}(?=(?:\\n|["',+ \r]){0,9}(?:\n[^\n]{0,200}|\\n)\Z)""")
_LONGEST_KEY = 20_000
# The mask also as a regex, a shell word or a URL would spell it.
_SPELLED_MASK = re.compile(r"""(\[|%5B)masked([ \\'"+]|%20)*secret\\*(\]|%5D)""", re.IGNORECASE)


def mask_shapes(text: str) -> str:
    """For text that is about to be cut, since half a token has no shape. A `Masker` also knows secrets by value."""
    return masked(text, shapes_in(text))


def holds_mask(text: str) -> bool:
    return MASK in text


def masked(text: str, spans: Iterable[Span]) -> str:
    """Spans that overlap get one mask."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a secret, as `${TOKEN}` and `changeme` do."""
    return bool(_PLACEHOLDER.fullmatch(value)) and not looks_random(value)


def looks_random(value: str) -> bool:
    """Unlike names, keys keep changing between digits, small letters and capitals."""
    return len(_CHANGE_OF_KIND.findall(value[:200])) >= 3


def shapes_in(text: str) -> Iterator[Span]:
    yield from key_lines_in(text)
    yield from (found.span() for found in _TOKEN.finditer(text) if not _is_sample(found[0]))
    lowered = text.lower()
    for words, pattern, must_look_random in _LEADS:
        for found in pattern.finditer(text) if any(word in lowered for word in words) else ():
            secret = found["secret"]
            is_default = secret == found.groupdict().get("user")  # postgres:postgres
            if not (is_default or is_placeholder(secret) or _is_sample(secret)) and (
                looks_random(secret) or not must_look_random
            ):
                yield found.span("secret")


def _is_sample(token: str) -> bool:
    if token.startswith("eyJ") and "." in token:
        with suppress(ValueError):  # manuals and tests all quote one JSON web token
            return b'"1234567890"' in base64.urlsafe_b64decode(token.split(".")[1] + "==")
    return bool(_SAMPLE.search(token))


def key_lines_in(text: str) -> Iterator[Span]:
    """The base64 after a BEGIN line or before an END line. The lines may be numbered, quoted or cut off."""
    edges = list(_KEY_EDGE.finditer(text)) if "PRIVATE KEY" in text else []
    for above, below in zip([None, *edges], [*edges, None], strict=True):
        start, end = above.end() if above else 0, below.start() if below else len(text)
        opened, closed = above and above[1] == "BEGIN", below and below[1] == "END"
        if opened or closed:
            start, end = (start, min(end, start + _LONGEST_KEY)) if opened else (max(start, end - _LONGEST_KEY), end)
            lines = [found.span() for found in _KEY_LINE.finditer(text, start, end)]
            yield from lines
            if closed and lines:
                yield from (found.span() for found in _KEY_LAST_LINE.finditer(text, lines[-1][1], end))


def spells_mask(text: str) -> bool:
    return holds_mask(text) or _SPELLED_MASK.search(text) is not None


def refuse_mask(text: str) -> None:
    """For input to a program, which may write it anywhere."""
    if spells_mask(text):
        raise WtermError(
            "That holds the mask of a secret, which could be written in the secret's place. "
            "Use edit on the text around the secret, or name the variable or file that holds it."
        )
