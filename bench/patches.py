"""Replays repositories' own commits as patches, as written and as a careless model might write them.

A patch may be refused. What matters is that none lands anywhere but where the commit put it.

usage: python -m bench.patches REPOSITORY...
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from agent.changes.text.patch import apply_hunks
from agent.changes.text.patch_format import parse_patch
from agent.protocol.changes import EditError
from agent.protocol.diffs import diff_lines, is_binary, lines_of
from common.git import Git

COMMITS = 300


def outdented(hunk: list[str]) -> list[str]:
    margin = min((len(line[1:]) - len(line[1:].lstrip()) for line in hunk if line[1:].strip()), default=0)
    return [line[0] + line[1 + margin :] for line in hunk]


HABITS: dict[str, Callable[[list[str]], list[str]]] = {
    "as written": lambda hunk: hunk,
    "shared indentation dropped": outdented,
    "spaces for tabs": lambda hunk: [
        line[0] + line[1:].replace("\t", "    ", len(line) - 1 - len(line[1:].lstrip("\t"))) for line in hunk
    ],
}


def changed_files(repository: Path) -> Iterator[tuple[bytes, bytes]]:
    git = Git(repository)
    listing = git.line("log", f"-{COMMITS}", "--raw", "--no-abbrev", "--format=", "--diff-filter=M", "--no-renames")
    pairs = [line.split()[2:4] for line in listing.splitlines() if line.startswith(":100")]
    blobs = git.blobs((one for pair in pairs for one in pair), 300_000, 500_000_000)
    for before, after in ((blobs.get(old), blobs.get(new)) for old, new in pairs):
        if before and after and before != after and is_plain(before) and is_plain(after):
            yield before, after


def is_plain(content: bytes) -> bool:
    """A patch cannot say that line endings change."""
    return content.endswith(b"\n") and b"\r" not in content and not is_binary(content)


def outcome(before: bytes, after: bytes, habit: Callable[[list[str]], list[str]]) -> str:
    hunks: list[list[str]] = []
    for line in diff_lines(lines_of(before), lines_of(after)):
        hunks.append([]) if line.startswith("@@") else hunks[-1].append(line[:-1])
    body = "".join(f"{line}\n" for hunk in hunks for line in ("@@", *habit(hunk)))
    try:
        (section,) = parse_patch(f"*** Begin Patch\n*** Update File: f\n{body}*** End Patch")
        result = apply_hunks("f", before, section.hunks).content
    except EditError:
        return "refused"
    return "the same bytes" if result == after else "other white space" if result.split() == after.split() else "wrong"


if __name__ == "__main__":
    files = [pair for repository in sys.argv[1:] for pair in changed_files(Path(repository))]
    for name, habit in HABITS.items():
        print(f"{name:28}", dict(Counter(outcome(before, after, habit) for before, after in files).most_common()))
