"""Turns a server's rename into a change set."""

from collections import defaultdict
from pathlib import Path

import msgspec

from agent.features.lsp.resolver import ResolvedSymbol
from agent.features.lsp.server import LanguageServer
from agent.features.lsp.text import TextEdit, edited, path_of, text_of
from agent.protocol.changes import ChangeSet, FileChange
from common.errors import WtermError
from common.rpc import Json

MAX_FILES = 500


async def stage_rename(server: LanguageServer, symbol: ResolvedSymbol, new_name: str) -> ChangeSet:
    params = symbol.params | {"newName": new_name}
    by_file = _edits_by_file(await server.request("textDocument/rename", params) or {})
    if len(by_file) > MAX_FILES:
        raise WtermError(f"That rename touches {len(by_file):,} files, and the limit is {MAX_FILES}.")
    if by_file.keys() - server.texts.keys():
        # Its own copy of an unopened file may be old, or count a BOM. Positions are sure only in text that we sent.
        server.show(await server.catch_up([*by_file, symbol.path]))
        by_file = _edits_by_file(await server.request("textDocument/rename", params) or {})
    files = []
    for path, edits in sorted(by_file.items()):
        before = server.files.read_bytes(path)
        if path not in server.texts or text_of(before) != server.texts[path]:
            name = server.files.label(path)
            raise WtermError(f"{name} is not as {server.name} last saw it. Nothing was changed.")
        if (after := edited(before, edits)) != before:
            files.append(FileChange(str(path), before, after))
    if not files:
        raise WtermError(f"{server.name} found nothing to rename there.")
    return ChangeSet(f"Rename {symbol.name} to {new_name}", tuple(files))


def _edits_by_file(answer: Json) -> dict[Path, list[TextEdit]]:
    entries = answer.get("documentChanges") or []
    if any("kind" in entry for entry in entries):
        raise WtermError("That rename would move or make files. Use apply_patch.")
    pairs = [(entry["textDocument"]["uri"], entry["edits"]) for entry in entries]
    # One file may be known under two names, through a link.
    edits: dict[Path, dict[TextEdit, None]] = defaultdict(dict)
    for uri, raw in pairs or (answer.get("changes") or {}).items():
        edits[path_of(uri).resolve()] |= dict.fromkeys(msgspec.convert(raw, list[TextEdit]))
    return {path: list(found) for path, found in edits.items()}
