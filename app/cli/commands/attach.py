"""`wterm attach [NAME]`: back to a session."""

import argparse

from app.cli.outer_terminal import current_folder, require_terminal
from app.session.attach import attach
from app.session.client import NewSession
from app.session.listing import all_sessions, checked_name, find


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="the session; one that is not running is started (default: the newest)"
    )


def run(arguments: argparse.Namespace) -> int:
    return attach_to(arguments.name)


def attach_to(name: str | None) -> int:
    require_terminal()
    sessions = all_sessions()
    if name is not None:
        return attach(find(name, sessions) or NewSession(current_folder(), {}, name=checked_name(name)))
    newest = min(sessions, key=lambda session: session.summary.attached, default=None)  # a detached one first
    return attach(newest or NewSession(current_folder(), {}))
