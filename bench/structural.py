"""Structural search beside ast-grep: which matches differ, and how long each takes.

usage: python -m bench.structural [--differences] [--runs N] CHECKOUT...

Each checkout is searched in the language that most of its files have, among those below.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from agent.changes.files import ProjectFiles
from index.fragments.languages import language_of
from index.structural.search import StructuralSearch
from index.tree.scan import index_listing, scan

PROGRAMS = Path(sys.executable).parent
PATTERNS = {
    "python": ["isinstance($X, $T)", "$X is None", "$O.append($X)", "raise $E($$$)", "self.$A = $A"],
    "go": ["len($X) == 0", "if err != nil { $$$ }", "$A, err := $F($$$)", "defer $F($$$)", "return nil, $E"],
    "java": ["new $T($$$)", "$X == null", "throw new $E($$$);", "$O.toString()", "this.$F = $F"],
    "typescript": ["$X as any", "$O.push($X)", "new Error($$$)", "typeof $X === $T", "Object.keys($X)"],
    "rust": ["$X.unwrap()", "Arc::new($X)", "let mut $X = $V;", "$X.clone()", "impl Drop for $T { $$$ }"],
    "c": ["free($P)", "$X == NULL", "return -1;", "memset($P, 0, $N)", "goto $L;"],
    "ruby": ["$X.nil?", "$A ||= $B", "raise $E, $M"],
}


def timed(work, runs):
    """The least of a few times, and the result."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def lines_of(argv, root):
    output = subprocess.run(argv, cwd=root, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout
    return [line for line in output.split("\n") if line]


def compare(root, language, pattern, show, runs):
    theirs_argv = [PROGRAMS / "ast-grep", "run", "-p", pattern, "-l", language, "--json=stream", "--no-ignore=hidden"]
    their_time, lines = timed(lambda: lines_of(theirs_argv, root), runs)
    theirs = {
        (one["file"], one["range"]["start"]["line"] + 1, one["range"]["start"]["column"] + 1): one["text"]
        for one in map(json.loads, lines)
    }
    ours_argv = [PROGRAMS / "wterm", "ast", pattern, "-l", language, "--json", "--root", root]
    command_time, _ = timed(lambda: lines_of(ours_argv, root), runs)
    tool_time, found = timed(
        lambda: list(StructuralSearch(ProjectFiles(root), root, pattern, language).matches()), runs
    )
    ours = {(one.path, one.start_line, one.start_column): one.text for one in found}
    counts = f"{len(ours.keys() & theirs):6} {len(ours.keys() - theirs):5} {len(theirs.keys() - ours):5}"
    ratios = f"{tool_time / their_time:6.2f} {command_time / their_time:7.2f}"
    print(f"{root.name:8} {pattern:26} {counts} {their_time:7.3f} {ratios}")
    for name, one, other in (("ours", ours, theirs), ("theirs", theirs, ours)) if show else ():
        for place in sorted(one.keys() - other)[:4]:
            print(f"    only {name}: {place[0]}:{place[1]}: {one[place][:70]!r}")
    return their_time, tool_time, command_time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--differences", action="store_true", help="show a few matches that only one side has")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{'':35} {'both':>6} {'ours':>5} {'its':>5} {'its s':>7} {'tool×':>6} {'command×':>7}")
    for root in arguments.checkouts:
        counts = Counter(map(language_of, scan(index_listing(root), [""], 500_000).stamps))
        language = max(PATTERNS, key=counts.__getitem__)
        times = [
            compare(root, language, pattern, arguments.differences, arguments.runs) for pattern in PATTERNS[language]
        ]
        theirs, tool, command = map(sum, zip(*times, strict=True))
        print(f"{root.name:8} {'all':45} {theirs:7.3f} {tool / theirs:6.2f} {command / theirs:7.2f}\n")


if __name__ == "__main__":
    main()
