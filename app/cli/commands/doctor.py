"""`wterm doctor`: what works here, and how to mend the rest."""

import argparse
import importlib
import json
import platform
from collections.abc import Iterator
from pathlib import Path

from app import __version__
from app.cli.sessions import log_to_file
from app.settings import Settings, SettingsError, load_settings, user_file
from common.errors import WtermError
from common.health import Check
from common.project import project_root
from common.text import visible

AREAS = (
    "agent.core",
    "index",
    "index.team",
    "agent.policy",
    "agent.features.lsp",
    "agent.features.debug",
    "agent.features.mcp",
    "agent.features.computer",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a list of `ok`, `name`, `detail`, `remedy`")
    parser.epilog = "Most of what it checks is optional, so only settings that cannot be read make the status 1."


def run(arguments: argparse.Namespace) -> int:
    log_to_file()
    checks = []
    for check in _checks(project_root(Path.cwd())):
        checks.append(check)
        if not arguments.json:
            print(visible(f"{'ok' if check.ok else '!!'}  {check.name:18} {check.detail}"), flush=True)
            if check.remedy and not check.ok:
                print(visible(f"{'':23}{check.remedy}"))
    if arguments.json:
        print(json.dumps([check._asdict() for check in checks]))
    return 0 if all(check.ok for check in checks if check.name == "settings") else 1


def _checks(root: Path) -> Iterator[Check]:
    yield Check(True, "wterm", f"{__version__}, Python {platform.python_version()}, in {root}")
    try:
        settings = load_settings(root)
        yield Check(True, "settings", f"{user_file()}{'' if user_file().exists() else ' (not there: all defaults)'}")
    except SettingsError as error:
        settings = Settings()
        yield Check(False, "settings", str(error), "The terminal starts with defaults, but the agent waits for a fix.")
    for area in AREAS:
        try:
            yield from importlib.import_module(f"{area}.health").checks(root, settings)
        except (WtermError, OSError) as error:
            yield Check(False, area.rpartition(".")[2], str(error))
