"""`wterm conversations`: what is stored."""

import argparse
import json
import sys
import time
from pathlib import Path

import msgspec

from agent.core.conversations import store
from agent.core.conversations.database import damaged_copies, take_damage_report
from agent.core.conversations.export import as_markdown
from agent.features.deletion import delete_conversation
from common.project import project_root
from common.text import visible


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD", help="list only those that hold each word")
    parser.add_argument("--all", action="store_true", help="list every project's, not just this one's")
    parser.add_argument("--json", action="store_true", help="print the list as JSON")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--export", metavar="ID", help="print one as Markdown")
    action.add_argument("--fork", metavar="ID", help="copy one, and print the copy's id")
    action.add_argument("--delete", metavar="ID", help="delete one for good")


def run(arguments: argparse.Namespace) -> int:
    if arguments.export is not None:
        text = as_markdown(arguments.export)
        print(visible(text) if sys.stdout.isatty() else text, end="")
    elif arguments.fork is not None:
        print(store.fork(arguments.fork))
    elif arguments.delete is not None:
        delete_conversation(arguments.delete)
        for copy in damaged_copies():
            print(visible(f"wterm: {copy} was set aside earlier, and may still hold its words."), file=sys.stderr)
    else:
        found = store.search(None if arguments.all else project_root(Path.cwd()), " ".join(arguments.words))
        if arguments.json:
            print(json.dumps(msgspec.to_builtins(found)))
        for summary in () if arguments.json else found:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(summary.updated))
            print(visible(f"{summary.id}  {when}  {f'{summary.root}  ' if arguments.all else ''}{summary.title}"))
    if report := take_damage_report():
        print(f"wterm: {visible(report)}", file=sys.stderr)
    return 0
