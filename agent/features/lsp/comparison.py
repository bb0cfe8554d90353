"""Shows a server the files before and after a change set, to learn what the change brings."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agent.changes.files import ProjectFiles
from agent.features.lsp.diagnostics import Diagnostic, added
from agent.features.lsp.server import MAX_OPEN_FILES, LanguageServer
from agent.features.lsp.text import text_of
from agent.protocol.changes import FileChange

Texts = dict[Path, str]


@dataclass
class Comparison:
    new: list[Diagnostic] = field(default_factory=list)
    answered: set[Path] = field(default_factory=set)
    silent: set[Path] = field(default_factory=set)  # open files that had no answer in time
    failure: str = ""


async def staged(
    server: LanguageServer, changes: Sequence[FileChange], neighbours: Iterable[Path], seconds: float
) -> Comparison:
    """What the change brings, be it staged or in a draft. The server is left with the files as they are on disk."""
    (before, after), deadline = _sides(changes), server.deadline(seconds)
    if (on_disk := await _catch_up(server, [*neighbours, *before, *after], deadline)) is None:
        return Comparison(silent=set(after))
    # It cannot be told that a file is gone while the file is there, so it is shown an empty one.
    proposed = on_disk | dict.fromkeys(before, "") | after
    earlier = {path: text for path, text in on_disk.items() if path not in after} | before
    gone = before.keys() - after.keys()
    try:
        server.show(earlier)
        old = await server.diagnose(deadline)
        if earlier == on_disk:
            server.known.start_from(old, on_disk)
        server.show(proposed)
        new = await server.diagnose(deadline)
    finally:
        server.show(on_disk)
    origins = _origins(changes)
    known = {path for path in new if path not in gone and (path in old or path not in earlier)}
    found = [one for path in known for one in added(old.get(origins.get(path, path), ()), new[path])]
    found = _without_imports_of_new_files(found, after, server.files)
    return Comparison(found, known, proposed.keys() - known - gone)


async def written(server: LanguageServer, changes: Sequence[FileChange], seconds: float) -> Comparison:
    """What the change, now on disk, has brought that the model has not been told."""
    (before, after), deadline = _sides(changes), server.deadline(seconds)
    if (on_disk := await _catch_up(server, [*before, *after], deadline)) is None:
        server.known.take_new({}, after)
        return Comparison(silent=set(after))
    earlier = {path: text for path, text in on_disk.items() if path not in after} | before
    if not server.known.has_seen(earlier):
        server.show(earlier)
        server.known.start_from(await server.diagnose(deadline), earlier)
    for path, origin in _origins(changes).items():
        server.known.move(origin, path)
    server.show(on_disk)
    server.announce_saves()
    report = await server.diagnose(deadline)
    return Comparison(server.known.take_new(report, on_disk), set(report), on_disk.keys() - report.keys())


async def _catch_up(server: LanguageServer, needed: list[Path], deadline: float) -> Texts | None:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(deadline):
            return await server.catch_up(needed)
    return None


def _without_imports_of_new_files(
    found: list[Diagnostic], staged_files: Texts, files: ProjectFiles
) -> list[Diagnostic]:
    """Servers take a new file in memory, but look for an imported one on disk, where it is not yet."""
    unseen = [place for path in staged_files for place in (path, *path.parents) if not files.exists(place)]
    names = {place.stem for place in unseen}
    return [
        one
        for one in found
        if not (re.search("import|module|not found", one.message) and names & set(re.findall(r"[\w-]+", one.message)))
    ]


def _sides(changes: Sequence[FileChange]) -> tuple[Texts, Texts]:
    before, after = {}, {}
    for change in changes[: 4 * MAX_OPEN_FILES]:
        if change.before is not None and (text := text_of(change.before)) is not None:
            before[Path(change.moved_from or change.path)] = text
        if change.after is not None and (text := text_of(change.after)) is not None:
            after[Path(change.path)] = text
    return before, after


def _origins(changes: Sequence[FileChange]) -> dict[Path, Path]:
    return {Path(change.path): Path(change.moved_from) for change in changes if change.moved_from}
