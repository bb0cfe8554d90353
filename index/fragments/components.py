"""The JavaScript or TypeScript in Vue, Svelte, Astro and HTML files: their scripts, and their templates' expressions.

All else is blanked, so that one parse reads the code at the very bytes and lines that it has in the file. An
expression is put between `[` and `]`, and an event's handler between `{` and `}`, in place of its own delimiters.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

_KINDS = {"vue": "vue", "svelte": "svelte", "astro": "astro", "html": "html", "htm": "html"}
KINDS = tuple(dict.fromkeys(_KINDS.values()))
GRAMMARS = ("javascript", "typescript", "tsx")  # a file gets the last that any of its scripts needs

_GRAMMAR_OF_LANG = {b"": 0, b"js": 0, b"jsx": 0, b"javascript": 0, b"babel": 0, b"ts": 1, b"typescript": 1, b"tsx": 2}
_SCRIPT_TYPE = re.compile(rb"|module|(text|application)/(x-)?((java|ecma|type)script|babel|jsx)", re.IGNORECASE)
_BLANKS = bytes(byte if byte in b"\r\n" else ord(" ") for byte in range(256))

_ATTRIBUTES = rb"""(?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+"""
_UNPARSED = (
    rb"""<!--.*?(?:-->|\Z)
    | <(?P<raw>%%b)(?=[\s>])(?P<options>%b)(?<!/)>(?P<body>.*?)(?:</(?P=raw)\s*>|\Z)"""
    % _ATTRIBUTES
)
_TAG = rb"<(?P<tag>[A-Za-z][^\s/>]*+)(?P<attributes>%b)" % _ATTRIBUTES
_TOKENS = {
    "vue": _UNPARSED % b"script|style|i18n|docs|route" + rb"|%b|\{\{(?P<expression>.*?)(?:\}\}|\Z)" % _TAG,
    "html": _UNPARSED % b"(?i:script|style|textarea)" + b"|" + _TAG,
    "svelte": _UNPARSED % b"script|style" + rb"|(?P<brace>\{)",
}
_TOKENS["astro"] = _TOKENS["svelte"] + rb'|="[^"]*+"'  # only Svelte has expressions inside quotes
_ATTRIBUTE = re.compile(rb"""([^\s=]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++)))?""")
_FRONTMATTER = re.compile(rb"(?:\xef\xbb\xbf)?\s*---(.*?\n)---", re.DOTALL)
_IN_BRACES = re.compile(
    rb""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`(?:\\.|[^`\\])*+`|(?<!\S)//[^\n]*|/\*.*?(?:\*/|\Z)|[{}]""",
    re.DOTALL,
)
_VUE_LOOP = re.compile(rb".*?[\s)](?:in|of)\s", re.DOTALL)
_SVELTE_CODE = re.compile(
    rb"""\#each\s(.*)\sas\s.* | \#await\s(.*?)\s(?:then|catch)\b.* | (?:\#(?:if|key|each|await)|:else\s+if|@\w+)\b(.*)
       | [\#:].* | /\w+\s* | (.*)""",
    re.DOTALL | re.VERBOSE,
)
_SVELTE_HANDLER = re.compile(rb"\son[\w:|-]+=\Z")


class _Code(NamedTuple):
    start: int
    end: int
    form: Literal["script", "expression", "handler", "foreign"]
    grammar: int = 0


class Scripts(NamedTuple):
    kind: str
    language: str
    text: bytes  # as long as the file
    spans: list[tuple[int, int]]  # where the file's own code is
    foreign: bytes  # its parts in other languages, such as CoffeeScript or Pug

    def holds(self, start: int, end: int) -> bool:
        at = bisect_right(self.spans, start, key=lambda span: span[0])
        return at > 0 and end <= self.spans[at - 1][1]

    def markup(self, source: bytes) -> list[bytes]:
        """What lies between the spans."""
        spans = pairwise([(0, 0), *self.spans, (len(source), 0)])
        return [source[start:end] for (_, start), (end, _) in spans]


def component_kind(path: str) -> str | None:
    _, dot, extension = path.rpartition(".")
    return _KINDS.get(extension.lower()) if dot else None


def scripts_of(kind: str, source: bytes) -> Scripts:
    found = list(_code_in(kind, source))
    codes = [code for code in found if code.form == "script" or source[code.start : code.end].strip()]
    codes = [code for code in codes if code.form != "foreign"]
    text = bytearray(source.translate(_BLANKS) + b"   ")
    for start, end, form, _ in codes:
        text[start:end] = body = source[start:end]
        if form == "script" and b"\n" in body[len(body.rstrip()) :]:
            text[end : end + 2] = b"0;"  # a bare `;` would become part of the last statement
        else:
            opening = text.rfind(b" ", 0, start)
            closing = text.find(b" ", end)
            text[opening], text[closing] = b"[]" if form == "expression" else b"{}"
    for code, following in pairwise([*codes, _Code(len(text), 0, "script")]):
        if code.form == "expression" and (free := text.find(b" ", code.end, following.start)) > 0:
            text[free] = ord(";")
    return Scripts(
        kind,
        "tsx" if kind == "astro" else GRAMMARS[max((code.grammar for code in codes), default=0)],
        bytes(text[: len(source)]),
        [(code.start, code.end) for code in codes],
        b"\n".join(source[code.start : code.end] for code in found if code.form == "foreign"),
    )


def _code_in(kind: str, source: bytes) -> Iterator[_Code]:
    at, tokens = 0, re.compile(_TOKENS[kind], re.DOTALL | re.VERBOSE)
    if kind == "astro" and (frontmatter := _FRONTMATTER.match(source)):
        yield _Code(*frontmatter.span(1), "script")
        at = frontmatter.end()
    while token := tokens.search(source, at):
        at = token.end()
        if token.lastgroup == "body" and token["raw"].lower() == b"script":
            yield from _script(token)
        elif token.lastgroup == "expression":
            yield _Code(*token.span("expression"), "expression")
        elif token.lastgroup == "brace":
            start, at = at, _closing_brace(source, at)
            yield from _braced(source, start, at)
        elif token.lastgroup == "attributes" and (kind == "vue" or b"on" in token["attributes"].lower()):
            attributes = list(_ATTRIBUTE.finditer(source, *token.span("attributes")))
            values = _values(attributes)
            is_foreign = token["tag"] == b"template" and values.get(b"lang", b"html") != b"html"
            if kind == "vue" and (is_foreign or b"v-pre" in values) and not token[0].endswith(b"/"):
                start, at = at, max(source.find(b"</" + token["tag"], at), at)
                yield from [_Code(start, at, "foreign")] * is_foreign
            else:
                yield from (code for attribute in attributes for code in _attribute(kind, attribute))


def _values(attributes: list[re.Match[bytes]]) -> dict[bytes, bytes]:
    return {found[1].lower(): found[2] or found[3] or found[4] or b"" for found in attributes}


def _script(token: re.Match[bytes]) -> Iterator[_Code]:
    options = _values(list(_ATTRIBUTE.finditer(token["options"])))
    kind, grammar = options.get(b"type", b""), _GRAMMAR_OF_LANG.get(options.get(b"lang", b"").lower())
    if grammar is None:
        yield _Code(*token.span("body"), "foreign")
    elif _SCRIPT_TYPE.fullmatch(kind):
        yield _Code(*token.span("body"), "script", grammar or int(b"typescript" in kind))


def _attribute(kind: str, found: re.Match[bytes]) -> Iterator[_Code]:
    if found.lastindex not in (2, 3):  # with no quotes, there is no room for delimiters
        return
    name, (start, end) = found[1].lower(), found.span(found.lastindex)
    if name.startswith((b"@", b"v-on:") if kind == "vue" else b"on"):
        yield _Code(start, end, "handler")
    elif kind == "vue" and name == b"v-for":
        if loop := _VUE_LOOP.match(found.string, start, end):
            yield _Code(loop.end(), end, "expression")
    elif kind == "vue" and name.startswith((b":", b"v-")) and not name.startswith(b"v-slot"):
        yield _Code(start, end, "expression")


def _closing_brace(source: bytes, start: int) -> int:
    depth = 1
    for found in _IN_BRACES.finditer(source, start):
        depth += (found[0] == b"{") - (found[0] == b"}")
        if not depth:
            return found.start()
    return len(source)


def _braced(source: bytes, start: int, end: int) -> Iterator[_Code]:
    if (found := _SVELTE_CODE.fullmatch(source, start, end)) and found.lastindex:
        is_handler = _SVELTE_HANDLER.search(source, max(start - 80, 0), start - 1)
        yield _Code(*found.span(found.lastindex), "handler" if is_handler else "expression")
