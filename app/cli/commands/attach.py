"""`wterm attach [NAME]`: back to a session."""

import argparse

from app.cli.outer_terminal import attach_to


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="the session; one that is not running is started (default: the newest)"
    )


def run(arguments: argparse.Namespace) -> int:
    return attach_to(arguments.name)
