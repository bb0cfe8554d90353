"""Matches and staged rewrites in words, for the agent and the command line alike."""

from collections.abc import Sequence

from common.text import counted
from index.structural.protocol import StructuralHit
from index.structural.search import FileRewrite

MAX_LINES = 12
MAX_COLUMNS = 240
MAX_PLACES_OF_A_FILE = 20


def describe_match(found: StructuralHit) -> str:
    lines = [line.rstrip("\r")[:MAX_COLUMNS] for line in found.text.split("\n")[:MAX_LINES]]
    if hidden := found.end_line - found.start_line + 1 - len(lines):
        lines.append(f"[… {counted(hidden, 'more line')}, to line {found.end_line}]")
    return f"{found.path}:{found.start_line}:{found.start_column}: " + "\n  ".join(lines)


def describe_rewrites(rewrites: Sequence[FileRewrite]) -> str:
    """Counts, then the places in each file."""
    total = sum(len(rewrite.places) for rewrite in rewrites)
    lines = [f"{counted(total, 'replacement')} in {counted(len(rewrites), 'file')}"]
    for rewrite in rewrites:
        places = [f"{found.start_line}:{found.start_column}" for found in rewrite.places[:MAX_PLACES_OF_A_FILE]]
        more = ", …" if len(rewrite.places) > len(places) else ""
        lost = f"; drops {counted(rewrite.lost_comments, 'comment')}" if rewrite.lost_comments else ""
        lines.append(f"{rewrite.places[0].path}: {len(rewrite.places)} at {', '.join(places)}{more}{lost}")
    return "\n".join(lines)
