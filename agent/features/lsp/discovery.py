"""Which servers a project can use. Nothing is started here."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agent.features.lsp.settings import LspSettings
from agent.features.lsp.table import ServerKind, server_kinds
from agent.policy.trust import is_trusted
from common.programs import find_program

_MAX_FOLDERS = 200
_NOT_SOURCE = {"node_modules", "vendor", "third_party", "target", "venv", "__pycache__"}


class Offer(NamedTuple):
    """A server whose root marker the project has."""

    kind: ServerKind
    folder: Path
    argv: tuple[str, ...]  # empty where it cannot be used
    obstacle: str = ""


def servers_found(root: Path, settings: LspSettings) -> list[str]:
    """The names of the servers that would serve this project."""
    return [offer.kind.name for offer in project_offers(root, settings, os.environ.get("PATH", "")) if offer.argv]


def project_offers(root: Path, settings: LspSettings, search_path: str) -> list[Offer]:
    """For each language with a root marker near the top: its best usable server, or else why there is none."""
    folders = dict(islice(_top_folders(root), _MAX_FOLDERS))
    by_language: dict[tuple[str, ...], list[Offer]] = {}
    for kind in server_kinds(settings):
        firsts = {marker.partition("/")[0] for marker in kind.root_markers}
        marked = (folder for folder, names in folders.items() if firsts & names and _is_marked(folder, kind))
        if folder := next(marked, None):
            by_language.setdefault(kind.extensions, []).append(_offer(kind, folder, root, search_path))
    return [best(offers) for offers in by_language.values()]


def file_offers(path: Path, root: Path, settings: LspSettings, search_path: str) -> list[Offer]:
    offers = []
    above = [folder for folder in path.parents if folder.is_relative_to(root)]
    for kind in server_kinds(settings):
        if kind.handles(path) and (marked := [folder for folder in above if _is_marked(folder, kind)]):
            offers.append(_offer(kind, marked[-1 if kind.outermost_root else 0], root, search_path))
    return offers


def best(offers: list[Offer]) -> Offer:
    """The first that can be used, or else the one that is nearest to it."""
    return min(offers, key=lambda offer: (not offer.argv, "wterm trust" not in offer.obstacle))


def _is_marked(folder: Path, kind: ServerKind) -> bool:
    return any(os.path.lexists(folder / marker) for marker in kind.root_markers)


def _top_folders(root: Path) -> Iterator[tuple[Path, set[str]]]:
    """The root and two levels below it, breadth first, each with the names in it."""
    folders = [root]
    for folder in folders:
        _, inner, files = next(os.walk(folder), ("", [], []))
        yield folder, {*inner, *files}
        if len(folder.parts) < len(root.parts) + 2:
            folders += [folder / name for name in sorted(inner) if name[0] != "." and name not in _NOT_SOURCE]


def _offer(kind: ServerKind, folder: Path, root: Path, search_path: str) -> Offer:
    trusted = is_trusted(root)
    argv = _resolve(kind, root, search_path, trusted)
    if argv and (trusted or not kind.runs_project_code):
        return Offer(kind, folder, argv)
    if argv:
        return Offer(kind, folder, (), f"{kind.name} runs the project's code, so it needs `wterm trust`")
    if not trusted and _resolve(kind, root, search_path, trusted=True):
        return Offer(kind, folder, (), f"{kind.name} lies inside the project, so it needs `wterm trust`")
    return Offer(kind, folder, (), f"{kind.name} is not installed" if kind.commands else f"{kind.name} has no command")


def _resolve(kind: ServerKind, root: Path, search_path: str, trusted: bool) -> tuple[str, ...]:
    for name, *arguments in kind.commands:
        if (program := find_program(name, search_path, root, trusted)) and not _is_old_tsc(program):
            return (str(program), *arguments)
    return ()


def _is_old_tsc(program: Path) -> bool:
    """Before version 7, TypeScript's compiler had no `--lsp`."""
    if program.name != "tsc":
        return False
    packages = (program.resolve().parent.parent, program.parent.parent / "typescript")  # a link, or pnpm's script
    for package in packages:
        try:
            return int(json.loads((package / "package.json").read_bytes())["version"].partition(".")[0]) < 7
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            continue
    return False
