"""Rewrites a here-document as a here-string, for analysis only. tree-sitter misses substitutions in their bodies."""

import re
import shlex
from typing import NamedTuple

from agent.policy.shell.nodes import Unparsable

_OPENING = re.compile(r"""<<(-?)[ \t]*(?:([\w.-]+)|'([\w. -]+)'|"([\w. -]+)"|\\([\w.-]+))(?=[ \t\n;&|<>])""")
_HARMLESS_PARENTHESES = re.compile(r"""(?<!\\)\([^()'"`\\#\n]*\)""")


class RewrittenScript(NamedTuple):
    source: str
    line_end: int  # the line break after which the body was
    may_end_a_substitution: bool  # inside $(…), some versions of bash would close it within the body


def as_here_string(source: str, start: int) -> RewrittenScript:
    opening = _OPENING.match(source, start)
    line_end = source.find("\n", start)
    if not opening or line_end < 0 or "<<" in source[opening.end() : line_end]:
        raise Unparsable("an unusual here-document")
    delimiter, expands = next(filter(None, opening.groups()[1:])), bool(opening[2])
    tabs = "\t*" if opening[1] else ""
    closing = re.compile(rf"^{tabs}{re.escape(delimiter)}$\n?", re.MULTILINE).search(source, line_end + 1)
    if not closing:
        raise Unparsable("a here-document with no end")
    body = source[line_end + 1 : closing.start()]
    before = (
        f"{source[:start]}<<<{_expanding(body) if expands else shlex.quote(body)}{source[opening.end() : line_end]}"
    )
    early_end = ")" in _HARMLESS_PARENTHESES.sub("", body) or re.search(rf"(?m)^\t*{re.escape(delimiter)}", body)
    return RewrittenScript(f"{before}\n{source[closing.end() :]}", len(before), bool(early_end))


def _expanding(body: str) -> str:
    """A body expands like text in double quotes, but for the quote itself."""
    if "\\\n" in body or ('"' in body and re.search(r"\$[({\[]|`", body)):
        raise Unparsable("an unusual here-document")
    return '"' + body.replace('"', "'") + '"'
