"""`wterm ast`: find or rewrite code by its shape."""

import argparse
import sys
from pathlib import Path

import msgspec

from agent.changes.files import ProjectFiles
from common.project import project_root
from common.text import counted, visible
from index.structural.report import describe_match, describe_rewrites
from index.structural.search import StructuralSearch


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pattern", metavar="PATTERN", help="code in which $X is one node, and $$$XS any number")
    parser.add_argument("path", metavar="PATH", nargs="?", type=Path, help="a file or a folder (default: the project)")
    parser.add_argument("-l", "--language", help="(default: each one in which the pattern parses)")
    parser.add_argument("-r", "--rewrite", metavar="REPLACEMENT", help="print the diff, and ask before writing it")
    parser.add_argument("-y", "--yes", action="store_true", help="write the rewrite without asking")
    parser.add_argument("--root", metavar="DIR", type=Path, help="the project (default: the enclosing git work tree)")
    parser.add_argument("--json", action="store_true", help="print one match a line, or the rewrite's change set")
    parser.epilog = """examples (single quotes keep the shell from the $):
  wterm ast '$X.unwrap()' -l rust
  wterm ast 'print($$$ARGS)' src --rewrite 'log($$$ARGS)'"""


def run(arguments: argparse.Namespace) -> int:
    if arguments.yes and arguments.rewrite is None:
        arguments.usage_error("--yes goes with --rewrite")
    root = arguments.root.resolve() if arguments.root else project_root(Path.cwd())
    search = StructuralSearch(
        ProjectFiles(root), arguments.path.resolve() if arguments.path else root, arguments.pattern, arguments.language
    )
    if arguments.rewrite is not None:
        return _rewrite(search, root, arguments)
    total, paths = 0, set()
    for found in search.matches():
        total += 1
        paths.add(found.path)
        print(msgspec.json.encode(found).decode() if arguments.json else visible(describe_match(found)))
    summary = f"{counted(total, 'match')} in {counted(len(paths), 'file')}"
    print(f"{summary}, of {len(search.files):,} searched. {search.left_out}".strip(), file=sys.stderr)
    return 0


def _rewrite(search: StructuralSearch, root: Path, arguments: argparse.Namespace) -> int:
    from agent.changes.undo.by_hand import commit_as_a_turn
    from agent.protocol.changes import ChangeSet, FileChange
    from agent.protocol.diffs import unified_diff

    rewrites = search.rewrites(arguments.rewrite)
    if not rewrites:
        print(f"No matches to change. {search.left_out}".strip(), file=sys.stderr)
        return 1
    files = tuple(FileChange(str(rewrite.path), rewrite.before, rewrite.after) for rewrite in rewrites)
    changes = ChangeSet(" ".join(f"{arguments.pattern} → {arguments.rewrite}".split()), files)
    if arguments.json:
        print(msgspec.json.encode(changes).decode())
    elif sys.stdout.isatty():
        print(visible(unified_diff(changes, root).replace("\r\n", "\n")), end="")
    else:  # as it is, for `git apply`
        sys.stdout.buffer.write(unified_diff(changes, root).encode(errors="surrogateescape"))
    sys.stdout.flush()
    print(visible(f"{describe_rewrites(rewrites)}\n{search.left_out}".strip()), file=sys.stderr)
    if not arguments.yes and not (sys.stdin.isatty() and sys.stdout.isatty() and _agrees()):
        print("Nothing was written. --yes writes it without asking.", file=sys.stderr)
        return 0
    way_back = commit_as_a_turn(root, changes)
    print(f"Wrote {counted(len(files), 'file')}. {way_back}", file=sys.stderr)
    return 0


def _agrees() -> bool:
    print("Write it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
