"""`wterm undo`: revert the files that the agent's last turn changed."""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path

from agent.changes.undo.reversal import last_turn, plan_reversal, plan_reversal_of_left
from agent.protocol.changes import FileChange
from agent.protocol.client import NobodyToAsk
from agent.protocol.diffs import shown_path, unified_diff
from agent.protocol.review import Review
from common.errors import WtermError
from common.project import project_root
from common.text import visible


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="print the diff and go on, without asking")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--redo", action="store_true", help="take back the last undo")
    which.add_argument("--left", action="store_true", help="revert the files that the last undo named and left")
    parser.add_argument("--skip", action="store_true", help="pass over files in conflict, to reach earlier turns")
    parser.epilog = "What you changed yourself is kept. Run it again to go back one more turn."


def run(arguments: argparse.Namespace) -> int:
    root = project_root(Path.cwd())
    if arguments.left:
        reversal = plan_reversal_of_left(root)
    else:
        reversal = plan_reversal(root, {last_turn(root, undone=arguments.redo).id})
    accepted: Sequence[FileChange] = reversal.files
    if accepted and arguments.yes:
        _show(reversal.review())
    elif accepted:
        accepted = asyncio.run(_ask(reversal.review()))
    print(visible(reversal.carry_out(accepted, skip_conflicts=arguments.skip)))
    if reversal.can_revert_left:
        print("To revert what was left after all: wterm undo --left", file=sys.stderr)
    if reversal.waiting and not arguments.skip:
        print("Fix the conflicts and run this again, or pass over them with --skip.", file=sys.stderr)
    return 1 if reversal.conflicts and not arguments.skip else 0


def _show(review: Review) -> None:
    print(visible(f"{review.changes.title}\n{unified_diff(review.changes, review.root)}".replace("\r\n", "\n")), end="")
    for finding in review.findings:
        if finding.kind not in ("conflict", "note"):  # those are part of the outcome
            print(visible(f"{shown_path(finding.path, review.root)}: {finding.kind}: {finding.text}"))


async def _ask(review: Review) -> Sequence[FileChange]:
    from app.cli.console import ConsoleClient

    client = ConsoleClient(Path(review.root))
    try:
        verdict = await client.review(review)
    except NobodyToAsk:
        _show(review)
        raise WtermError("Nothing was changed, since there is nobody to ask. Pass --yes to go on.") from None
    finally:
        await client.aclose()
    if not verdict.accepted:
        raise WtermError("Nothing was changed.")
    return verdict.accepted.files
