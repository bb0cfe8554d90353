"""`wterm trust`: let a project's own settings and programs take effect."""

import argparse
from pathlib import Path

from agent.policy import trust
from common.project import project_root
from common.text import visible


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directory", nargs="?", default=Path(), type=Path, metavar="DIR", help="a folder of the project"
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--show", action="store_true", help="only print what would be trusted, and whether it is")
    instead.add_argument("--revoke", action="store_true", help="take the trust back")
    parser.epilog = f"Trust lapses when one of these is changed or added:\n  {'  '.join(trust.SETTINGS_FILES)}"


def run(arguments: argparse.Namespace) -> int:
    if not arguments.directory.is_dir():
        arguments.usage_error(f"{arguments.directory} is not a folder")
    root = project_root(arguments.directory)
    name = visible(str(root))
    if arguments.revoke:
        print(f"{name} is no longer trusted." if trust.revoke(root) else f"{name} was not trusted.")
    elif arguments.show:
        print(f"{trust.describe(root)}\n\n{name} is {'' if trust.is_trusted(root) else 'not '}trusted.")
    else:
        trust.trust(root)
        print(f"{trust.describe(root)}\n\n{name} is trusted. `wterm trust --revoke` takes that back.")
    return 0
