"""Whether a rewrite breaks a file's syntax."""

import ast
import warnings
from collections import Counter
from itertools import takewhile, zip_longest

from index.fragments.components import scripts_of
from index.structural.trees import Trees


def new_error_line(before: Trees, source: bytes) -> int | None:
    """The line of a syntax error that the new source has and the old had not."""
    if before.language == "python" and _python_error_line(before.source) is None:
        return _python_error_line(source)  # the grammar forgives bad indentation and empty blocks; Python does not
    scripts = before.scripts and scripts_of(before.scripts.kind, source)
    if before.scripts and scripts:  # a quote or a `</script>` in the new code would end it early
        pieces = zip_longest(before.scripts.markup(before.source), scripts.markup(source), fillvalue=b"")
        for at, (was, now) in enumerate(pieces):
            if was != now:
                same = takewhile(lambda pair: pair[0] == pair[1], zip(was, now, strict=False))
                return source.count(b"\n", 0, (scripts.spans[at - 1][1] if at else 0) + len(list(same))) + 1
    old, new = _errors(before), _errors(Trees(before.language, source, scripts))
    if len(new) <= len(old):
        return None
    known = Counter(text for _, text in old)
    return next((line for line, text in new if not known[text]), new[-1][0])


def _python_error_line(source: bytes) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return getattr(error, "lineno", None) or 1
    return None


def _errors(trees: Trees) -> list[tuple[int, bytes]]:
    """Each error's line, and how its text starts. A bracket left without its partner inside one counts as another."""
    errors, pending = [], [trees.root]
    while pending:
        node = pending.pop()
        broken = [child for child in node.children if child.has_error]
        if node.is_error or (not broken and node.has_error):
            kinds = Counter(child.type for child in node.children)
            unpaired = sum(abs(kinds[opening] - kinds[closing]) for opening, closing in ("()", "[]", "{}"))
            errors += [(node.start_point[0] + 1, trees.text(node)[:80])] * (1 + unpaired)
        pending += reversed(broken)
    return errors
