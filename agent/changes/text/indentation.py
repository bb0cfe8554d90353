"""Moves new lines from the indentation that a model wrote to the one that the file has."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

TAB_WIDTH = 4


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def depth_of(line: str) -> int:
    return len(indent_of(line).expandtabs(TAB_WIDTH))


def step_of(lines: Iterable[str]) -> str:
    """One level of indentation, as most of these lines have it; empty if they show none."""
    indents = [indent_of(line) for line in lines if line.strip()]
    if sum(indent.startswith("\t") for indent in indents) > sum(indent.startswith(" ") for indent in indents):
        return "\t"
    rises = Counter(len(after) - len(before) for before, after in pairwise(indents))
    return next((" " * rise for rise, _ in rises.most_common() if rise in (2, 3, 4, 8)), "")


class Reindenter:
    """Learns from quoted lines and their twins in the file, both keyed by their place in the quotation."""

    def __init__(self, twins: dict[int, tuple[str, str]], written: list[str], file_step: str) -> None:
        self._known: dict[int, list[tuple[int, str]]] = {}
        for at, (quoted, real) in twins.items():
            self._known.setdefault(depth_of(quoted), []).append((at, indent_of(real)))
        self._needed = any(indent_of(quoted) != indent_of(real) for quoted, real in twins.values())
        if not self._needed:
            return
        real_lines = [real for _, real in twins.values()]
        real_step = step_of(real_lines) or file_step
        self._tabs = real_step == "\t" and not any(line.startswith(" ") for line in real_lines)
        low, high = min(self._known), max(self._known)
        real_low, real_high = (depth_of(self._known[depth][0][1]) for depth in (low, high))
        written_step = depth_of(step_of(written)) or (low if 0 < low < TAB_WIDTH else TAB_WIDTH)
        self._scale = 1.0
        if real_high > real_low:
            self._scale = (real_high - real_low) / (high - low)
        elif real_step:
            scale = depth_of(real_step) / written_step
            # A step wider than the file's may be a continued line, which keeps its width.
            if scale > 1 or self._tabs or step_of(written) == "\t" or low * scale == real_low:
                self._scale = scale

    def fitted(self, line: str, at: int) -> str:
        """A new line that goes in at this place of the quotation."""
        if not self._needed or not line.strip():
            return line
        depth = depth_of(line)
        base = max((known for known in self._known if known <= depth), default=min(self._known))
        twins = self._known[base]
        _, indent = twins[min(bisect_left(twins, (at, "")), len(twins) - 1)]
        if depth != base:
            width = max(depth_of(indent) + round((depth - base) * self._scale), 0)
            indent = "\t" * (width // TAB_WIDTH) + " " * (width % TAB_WIDTH) if self._tabs else " " * width
        return indent + line.lstrip(" \t")
