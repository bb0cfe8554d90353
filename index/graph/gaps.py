"""The files that the graph does not cover, as far as they could bear on one answer."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from common.left_out import Reason
from index.fragments.components import component_kind
from index.fragments.languages import embedded_language_of, family_of, language_of
from index.graph import store
from index.graph.snapshot import GraphSnapshot
from index.tree.scan import opened

# A file that never spells the name is not worth a mention. Past these limits, it is mentioned unread.
MAX_NAMES_SOUGHT = 8
MAX_FILES_READ = 1_000
MAX_BYTES_READ = 10_000_000

# Languages with no graph, by extension, that call those of a family.
_CALLERS = {"java": "scala sc groovy clj", "c": "m mm", "csharp": "fs vb", "elixir": "erl"}
_CALLED = {extension: family for family, extensions in _CALLERS.items() for extension in extensions.split()}


def family_at(path: str) -> str | None:
    """The family whose code a file would hold or call, judged by its name. None for what is no code."""
    if component_kind(path):
        return "javascript"
    language = _CALLED.get(path.rpartition(".")[2]) or embedded_language_of(path) or language_of(path)
    return family_of(language) if language and language not in ("markdown", "css") else None


def gaps_under(snapshot: GraphSnapshot, unindexed: Mapping[str, Reason], place: str) -> dict[str, Reason]:
    """Files of code, and folders that may hold some."""
    every = {**store.gaps(snapshot.db), **unindexed}
    return {
        path: reason
        for path, reason in every.items()
        if (not place or f"{path}/".startswith(f"{place}/")) and (path.endswith("/") or family_at(path))
    }


def gaps_naming(
    snapshot: GraphSnapshot, gaps: Mapping[str, Reason], names: Collection[str], families: Collection[str]
) -> dict[str, Reason]:
    """Those that may use or define one of these names. With no families, in any language."""
    found, files_left, bytes_left = {}, MAX_FILES_READ * (len(names) <= MAX_NAMES_SOUGHT), MAX_BYTES_READ
    for path, reason in gaps.items():
        if families and not path.endswith("/") and family_at(path) not in families:
            continue
        if reason not in (Reason.SECRET, Reason.BINARY) and files_left:
            with suppress(OSError), opened(snapshot.root, path) as file:
                if (size := os.fstat(file.fileno()).st_size) <= bytes_left:
                    source, files_left, bytes_left = file.readall(), files_left - 1, bytes_left - size
                    if not any(_spells(source, name.encode()) for name in names):
                        continue
        found[path] = reason
    for name in names:
        garbled = snapshot.paths_with(store.GARBLED, name)
        found |= {path: Reason.PARTLY_PARSED for path in garbled if not families or family_at(path) in families}
    return found


def _spells(source: bytes, name: bytes) -> bool:
    # The look-behind comes last, as a regex that starts with plain text is searched for much faster.
    return re.search(rb"%b(?!\w)(?<!\w%b)" % ((re.escape(name),) * 2), source) is not None
